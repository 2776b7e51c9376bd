"""Update rules and freezing, shared by `minigrad.optim` and `minigrad.for_torch`. Not public.

Nothing here imports either engine. A good reading order:

    rules.py       the four update rules, as arithmetic on one element
    kernels.py     the loops that apply a rule to all elements, to some rows, or under a mask
    masks.py       which elements are frozen, and how many steps each has taken
    freezing.py    `freeze`, `unfreeze` and the rest, with selection.py to read their arguments
    stepping.py    `step`: check everything (operands.py), then update
    checkpoints.py masks in `state_dict`, pickle and `deepcopy`

The rest is for speed (shortcut.py, blocks.py, prefetch.py, on_cpu.py, workers.py, compiling.py),
or names what differs between kinds of array (arithmetic.py) and between engines (engine.py).
"""

__all__: list[str] = []
