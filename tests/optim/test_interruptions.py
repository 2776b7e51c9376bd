"""Whatever a step raises, and wherever, frozen values, their state and their counts are intact."""

import itertools
import sys
from functools import partial

import numpy as np
import pytest
import torch

import minigrad
from minigrad import for_torch
from tests.optim import handwritten
from tests.optim.reference import Backend, snapshot, values


def interrupt_at_call(number, work, lib):
    """Run `work`, with Ctrl-C at its `number`-th call of a function. Return whether that came."""
    calls = itertools.count(1)

    def tracer(frame, event, arg):
        if next(calls) == number:
            raise KeyboardInterrupt

    before = sys.gettrace()
    with lib.enable_grad():  # torch's own context managers can be cut short
        sys.settrace(tracer)
        try:
            work()
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(before)
    return next(calls) > number


def survives_ctrl_c_anywhere(backend, optimizer, param, where):
    backend.step(optimizer, param)
    optimizer.freeze(param, where)
    backend.step(optimizer, param)
    frozen, before = values(optimizer.frozen(param)), snapshot(optimizer, param)
    counts, params = values(optimizer.step_counts(param)), optimizer.param_groups[0]["params"]
    hook = optimizer.register_step_pre_hook(lambda *_: heard.append(True))
    for number in itertools.count(1):
        heard = []
        if not interrupt_at_call(number, optimizer.step, backend.lib):
            break
        for key, now in snapshot(optimizer, param).items():
            assert now[frozen].tobytes() == before[key][frozen].tobytes(), (number, key)
        if optimizer.freeze_promise() == "exact":
            assert (values(optimizer.step_counts(param)) == counts)[frozen].all(), number
        assert len(optimizer.param_groups) == 1 and optimizer.param_groups[0]["params"] is params
        assert [id(key) for key in optimizer.state] == [id(param)], number
    hook.remove()
    assert number > 10 and heard and (values(param) != before["weight"])[~frozen].all()


# A generator that is interrupted while it is being closed cannot raise.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.mark.parametrize("config", ["momentum", "adam"])
def test_ctrl_c_in_our_optimizers(backend, config):
    param = backend.random(3, 2)
    survives_ctrl_c_anywhere(backend, backend.optimizer(config, [param]), param, 1)


def test_ctrl_c_in_freeze_loses_no_steps(backend):
    for number in itertools.count(1):
        param, twin = backend.random(3, 2), backend.random(3, 2)
        optimizer, plain = backend.optimizer("adam", [param]), backend.optimizer("adam", [twin])
        optimizer.freeze(param[0])
        backend.step(optimizer, param)
        came = interrupt_at_call(number, partial(optimizer.freeze, param, 1), backend.lib)
        backend.step(optimizer, param)
        backend.step(plain, twin)
        backend.step(plain, twin)
        np.testing.assert_allclose(values(param)[2], values(twin)[2], 1e-11, err_msg=str(number))
        if not came:
            break
    assert number > 10


@pytest.mark.parametrize("name", ["Lion", "Lamb"])
@pytest.mark.parametrize("lib", [torch, minigrad], ids=["torch", "minigrad"])
def test_ctrl_c_in_a_freezable_optimizer(lib, name):
    backend = Backend(lib, for_torch if lib is torch else minigrad.optim)
    param = backend.random(3, 2)
    optimizer = backend.optim.freezable(getattr(handwritten.optimizers(lib), name)([param]))
    survives_ctrl_c_anywhere(backend, optimizer, param, 1)


def test_ctrl_c_in_a_subclass(backend):
    class Shrinking(backend.optim.Adam):
        def step(self):
            param.data.mul_(0.99)
            super().step()

    param = backend.random(3, 2)
    survives_ctrl_c_anywhere(backend, Shrinking([param]), param, np.s_[:, 0])


def test_a_subclass_holds_state_under_keys_of_its_own(backend):
    class Trend(backend.optim.SGD):
        def step(self):
            trend = self.state[param].setdefault("trend", backend.lib.zeros_like(param))
            param.data -= trend.add_(param.grad)
            if trend[1] > 2:
                raise ValueError("too steep")

    param = backend.parameter([0.0, 0.0])
    optimizer = Trend([param])
    backend.step(optimizer, param)
    optimizer.freeze(param[0])
    backend.step(optimizer, param)
    with pytest.raises(ValueError, match="too steep"):
        optimizer.step()
    assert optimizer.state[param]["trend"].tolist() == [1, 3] and param.tolist() == [-1, -6]
