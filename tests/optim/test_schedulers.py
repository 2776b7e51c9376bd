"""Learning-rate schedules against torch's."""

import copy

import pytest
import torch

import minigrad
from tests.nn.both import agree, on_both, outcome, warned

SIMPLE = """
StepLR(opt, 3, 0.5)
MultiStepLR(opt, [0, 5, 2, 5])
ExponentialLR(opt, 0.9)
ConstantLR(opt)
LinearLR(opt, 0.1, 0.8, 6)
PolynomialLR(opt, 9, 2)
CosineAnnealingLR(opt, 4, 0.01)
CosineAnnealingWarmRestarts(opt, 3)
CosineAnnealingWarmRestarts(opt, 2, 2, 0.01)
LambdaLR(opt, [lambda epoch: 1 / (epoch + 1), lambda epoch: epoch])
MultiplicativeLR(opt, lambda epoch: 0.9)
CyclicLR(opt, 0.1, [1, 2], 2)
CyclicLR(opt, [0.1, 0.2], 1, 3, 1, "triangular2", base_momentum=[0.5, 0.6])
CyclicLR(opt, 0.1, 1, 2, mode="exp_range", gamma=0.9, cycle_momentum=False)
CyclicLR(opt, 0.1, 1, 2, scale_fn=lambda x: 1 / (x + 1), scale_mode="iterations")
OneCycleLR(opt, [1, 2], 14)
OneCycleLR(opt, 1, epochs=2, steps_per_epoch=7, anneal_strategy="linear", three_phase=True)
OneCycleLR(opt, 1, 20, pct_start=0.5, cycle_momentum=False, div_factor=5)
""".strip().splitlines()

COMBINED = [
    "SequentialLR(opt, [LinearLR(opt), StepLR(opt, 2), CosineAnnealingLR(opt, 5)], [3, 7])",
    "SequentialLR(opt, [ConstantLR(opt), CosineAnnealingWarmRestarts(opt, 3)], [2])",
    "SequentialLR(opt, [LinearLR(opt), LambdaLR(opt, lambda epoch: 0.5**epoch)], [4])",
    "ChainedScheduler([ConstantLR(opt), StepLR(opt, 2)])",
    "ChainedScheduler([ExponentialLR(opt, 0.9), LinearLR(opt)], opt)",
]


def optimizer_of(engine, kind="SGD"):
    groups = [{"params": [engine.zeros(1, requires_grad=True)], "lr": lr} for lr in (1.0, 0.3)]
    return getattr(engine.optim, kind)(groups)


def build(engine, source, optimizer):
    return eval(source, {**vars(engine.optim.lr_scheduler), "opt": optimizer, "engine": engine})


def settings(optimizer):
    keys = ("lr", "initial_lr", "max_lr", "min_lr", "momentum", "betas", "max_momentum")
    return copy.deepcopy([[group.get(key) for key in keys] for group in optimizer.param_groups])


def run(scheduler, steps):
    seen = []
    for _ in range(steps):
        seen.append([settings(scheduler.optimizer), scheduler.get_last_lr()])
        scheduler.optimizer.step()
        scheduler.step()
    return seen


def in_order(state):
    """Sorted by key, since attributes are set in no particular order."""
    if isinstance(state, list):
        return [in_order(part) for part in state]
    if type(state) is dict:
        return {key: in_order(state[key]) for key in sorted(state)}
    return state


@pytest.mark.parametrize("kind", ["SGD", "Adam"])
@pytest.mark.parametrize("source", SIMPLE + COMBINED)
def test_schedule_with_a_manual_change_midway(source, kind):
    def scenario(engine):
        scheduler = build(engine, source, optimizer_of(engine, kind))
        before = run(scheduler, 6)
        scheduler.optimizer.param_groups[0]["lr"] = 0.7
        return [before, run(scheduler, 8), in_order(scheduler.state_dict())]

    agree(scenario)


@pytest.mark.parametrize("source", SIMPLE + COMBINED)
def test_torchs_state_dict_resumes_here(source):
    theirs = build(torch, source, optimizer_of(torch))
    run(theirs, 5)
    ours = build(minigrad, source, optimizer_of(minigrad))
    ours.optimizer.load_state_dict(copy.deepcopy(theirs.optimizer.state_dict()))
    ours.load_state_dict(copy.deepcopy(theirs.state_dict()))
    agree(lambda engine: run(theirs if engine is torch else ours, 6))


@pytest.mark.parametrize("source", SIMPLE)
def test_resuming_with_last_epoch(source):
    def scenario(engine):
        optimizer = optimizer_of(engine)
        run(build(engine, source, optimizer), 3)
        return run(build(engine, source[:-1] + ", last_epoch=2)", optimizer), 8)

    agree(scenario)


@pytest.mark.filterwarnings("ignore:The epoch parameter")
@pytest.mark.parametrize("source", SIMPLE)
def test_jumping_to_an_epoch(source):
    def scenario(engine):
        scheduler, seen = build(engine, source, optimizer_of(engine)), []
        scheduler.optimizer.step()
        for epoch in (5, 2, 6, 0, 13.5, 6.25):
            scheduler.step(epoch)
            seen.append([scheduler.last_epoch, scheduler.get_last_lr()])
        return seen

    agree(scenario)


@pytest.mark.parametrize(
    "options",
    [
        "patience=1, factor=0.5, cooldown=1, min_lr=0.2",
        "'max', patience=0, threshold=0.3, min_lr=[0.1, 0]",
        "patience=0, threshold=1, threshold_mode='abs', eps=0.01",
    ],
)
def test_plateau(options):
    def scenario(engine):
        scheduler, seen = (
            build(engine, f"ReduceLROnPlateau(opt, {options})", optimizer_of(engine)),
            [],
        )
        for loss in (5, 4, 3.9999, 4, 6, 4, 4, 1, 2, float("nan"), 2, 9):
            scheduler.step(engine.tensor(loss))
            seen.append([scheduler.get_last_lr(), scheduler.num_bad_epochs])
        return [seen, in_order(scheduler.state_dict())]

    agree(scenario)


@on_both
def test_subclass(engine):
    class Warmup(engine.optim.lr_scheduler._LRScheduler):
        def get_lr(self):
            return [rate * min(1, self._step_count / 3) for rate in self.base_lrs]

    return run(Warmup(optimizer_of(engine)), 5)


@on_both
def test_a_tensor_rate_is_changed_in_place(engine):
    rate = engine.tensor(1.0)
    optimizer = engine.optim.SGD([engine.zeros(1, requires_grad=True)], lr=rate)
    return [run(engine.optim.lr_scheduler.StepLR(optimizer, 2), 5), rate]


@on_both
def test_a_callable_objects_state_is_saved(engine):
    class Factor:
        def __init__(self, value):
            self.value = value

        def __call__(self, epoch):
            return self.value

    old, new = (engine.optim.lr_scheduler.LambdaLR(optimizer_of(engine), Factor(v)) for v in (2, 3))
    new.load_state_dict(old.state_dict())
    return run(new, 2)


@on_both
def test_warnings(engine):
    early, proper = (build(engine, "StepLR(opt, 2)", optimizer_of(engine)) for _ in range(2))
    proper.optimizer.step()
    return [
        warned(early.step, "before `optimizer.step()`"),
        warned(early.step, ""),
        warned(proper.step, ""),
        warned(proper.get_lr, "get_last_lr"),
        warned(lambda: proper.step(3), "epoch parameter"),
    ]


@pytest.mark.parametrize(
    ("source", "phrase"),
    [
        ("StepLR(None, 2)", "is not an Optimizer"),
        ("StepLR(opt, 2, last_epoch=3)", "'initial_lr' is not specified"),
        ("LambdaLR(opt, [abs])", ""),
        ("MultiplicativeLR(opt, 0.9)", "should be a function"),
        ("ConstantLR(opt, 2)", "between 0 and 1"),
        ("LinearLR(opt, 0)", "greater than 0"),
        ("CosineAnnealingWarmRestarts(opt, 0)", "positive integer T_0"),
        ("CosineAnnealingWarmRestarts(opt, 2, 1.5)", "integer T_mult"),
        ("CyclicLR(opt, 0.1, 1, mode='square')", "mode is invalid"),
        ("OneCycleLR(opt, 1)", "total_steps OR"),
        ("OneCycleLR(opt, 1, 2.5)", "positive integer total_steps"),
        ("OneCycleLR(opt, 1, 9, pct_start=2.0)", "pct_start"),
        ("OneCycleLR(engine.optim.Adagrad(opt.param_groups[0]['params']), 1, 9)", "momentum"),
        ("OneCycleLR(opt, 1, 9)._update_lr(10)", "Tried to step 10 times"),
        ("ReduceLROnPlateau(opt, factor=1)", "Factor should be < 1.0"),
        ("ReduceLROnPlateau(opt, 'least')", "is unknown"),
        ("SequentialLR(opt, [ConstantLR(opt)], [1])", "number of milestones"),
        ("ChainedScheduler([ReduceLROnPlateau(opt)])", "ReduceLROnPlateau"),
        ("ChainedScheduler([])", "at least one scheduler"),
    ],
)
def test_mistake(source, phrase):
    agree(lambda engine: outcome(lambda: build(engine, source, optimizer_of(engine)), phrase))
