"""The Tensor class, and the ways to make, print and save tensors."""
