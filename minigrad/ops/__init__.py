"""The operations, one file for each family.

An operation has two parts, side by side. The upper-case `Op` is its kernel and derivative (see
`autograd/op.py`). The lower-case function has torch's signature, checks its arguments and calls
the Op. `tensors/tensor.py` binds the same function as a method.
"""
