"""Why a weight moved: the machinery behind `watch` and `minigrad why`.

It uses only the torch-style API, so it runs unchanged on minigrad and on torch. In reading order:

    watch.py      the public `watch`
    recorder.py   follows optimizers and their parameters; discovery.py finds them in a script
    record.py     what happened to one parameter, with ledger.py for its elements
    mix.py        what a step is made of; kernels.py splits it and keeps the books
    spies.py      sees what the user's hooks do; blockage.py traces that to parameters
    shadows.py    sees a mask on a gradient that was zero anyway
    diagnosis.py  turns records into findings; report.py and plots.py show them
"""

__all__: list[str] = []
