"""Everything around `freezing/` that real use needs. It serves minigrad and torch alike.

    methods.py, selection.py, lookup.py   `freeze` and its companions, and reading their arguments
    builtin.py                            the five optimizers whose rule `freezing/` knows
    wrapping.py, cohorts.py               `freezable`: any other optimizer
    doubts.py, trial.py                   whether it can be frozen exactly
    cohort_step.py, proxies.py            its step
    guard.py                              protecting frozen values from code that we do not know
    guarded_methods.py                    which methods get that protection
    checkpoints.py                        saving and loading masks
    base.py                               what both kinds of optimizer share
    backend.py, sharding.py               devices and sharded parameters

An element is *live* while it is not frozen.
Nothing here is public, and `freezing/` does not depend on it.
"""

__all__: list[str] = []
