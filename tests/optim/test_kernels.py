"""Large parameters: blocks, chunks and threads change no bit, and a step takes no memory."""

import threading
import time
import tracemalloc

import numba
import numpy as np
import pytest
import threadpoolctl

import minigrad
from minigrad.accelerated import compiler, intrinsics, update_loops, updates, workers
from minigrad.base import threads
from minigrad.freezing import rules
from tests.optim.reference import CONFIGS

SHAPE = (701, 1003)
MASKS = {
    "nothing": lambda rng: np.zeros(SHAPE[0], bool),
    "rows": lambda rng: rng.random(SHAPE[0]) < 0.1,
    "elements": lambda rng: rng.random(SHAPE) < 0.5,
}
LAYOUTS = {
    "contiguous": lambda array: array,
    "transposed": np.asfortranarray,
    "gaps": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
}


@pytest.fixture(autouse=True)
def restore_thread_count():
    before = threads.get_num_threads()
    yield
    threads.set_num_threads(before)


def train(mask, layout="contiguous"):
    rng = np.random.default_rng(0)
    param = minigrad.from_numpy(LAYOUTS[layout](rng.random(SHAPE, np.float32)))
    param.grad = minigrad.from_numpy(rng.random(SHAPE, np.float32))
    optimizer = minigrad.optim.Adam([param])
    for _ in range(3):
        optimizer.unfreeze(param)
        optimizer.freeze(param, minigrad.from_numpy(MASKS[mask](rng)))
        optimizer.step()
    return param, optimizer


@pytest.mark.parametrize("mask", MASKS)
def test_neither_threads_nor_layout_change_a_bit(mask):
    threads.set_num_threads(1)
    expected = train(mask)[0].numpy()
    for count, layout in [(2, "contiguous"), (3, "contiguous"), (2, "transposed"), (1, "gaps")]:
        threads.set_num_threads(count)
        np.testing.assert_array_equal(train(mask, layout)[0].numpy(), expected)


@pytest.mark.parametrize("config", CONFIGS)
def test_the_compiled_loops_give_the_bits_of_the_plain_kernel(config):
    name, options = CONFIGS[config]

    def run():
        rng = np.random.default_rng(0)
        param = minigrad.tensor(rng.normal(size=(9, 7)))
        optimizer = getattr(minigrad.optim, name)([param], **options)
        for shape in [None, None, 9, 9, 9, (9, 7), (9, 7), (9, 7)]:
            if shape:
                optimizer.unfreeze(param)
                optimizer.freeze(param, minigrad.tensor(rng.random(shape) < 0.5))
            param.grad = minigrad.tensor(rng.normal(size=(9, 7)))
            optimizer.step()
        tensors = param, optimizer.step_counts(param), *optimizer.state[param].values()
        return [tensor.tolist() for tensor in tensors]

    with minigrad.plain():
        expected = run()
    assert run() == expected


@pytest.mark.parametrize("config", CONFIGS)
def test_a_fixed_mask_with_a_few_latecomers_gives_the_bits_of_the_plain_kernel(config):
    name, options = CONFIGS[config]

    def run():
        rng = np.random.default_rng(0)
        param = minigrad.tensor(rng.normal(size=(3, 700)))
        optimizer = getattr(minigrad.optim, name)([param], **options)
        frozen, late = rng.random((3, 700)) < 0.5, rng.random((3, 700)) < 0.002
        optimizer.freeze(param, minigrad.tensor(frozen | late))
        for step in range(3):
            if step == 1:
                optimizer.unfreeze(param, minigrad.tensor(late))
            param.grad = minigrad.tensor(rng.normal(size=(3, 700)))
            optimizer.step()
        tensors = param, optimizer.step_counts(param), *optimizer.state[param].values()
        return [tensor.tolist() for tensor in tensors]

    with minigrad.plain():
        expected = run()
    assert run() == expected


@pytest.mark.parametrize("spread", [1, 9, 200, 300, 100_000])
def test_the_kernel_is_the_rule_on_numpy_arrays(spread):
    rng = np.random.default_rng(0)
    weight, grad, mean, square = rng.random((4, 20_000), np.float32)
    counts = (4090 + rng.integers(0, spread, 20_000)).astype(np.int32)
    frozen = rng.random(20_000) < 0.5
    frozen[5000:7000] = True
    param = minigrad.tensor(weight)
    param.grad = minigrad.tensor(grad)
    optimizer = minigrad.optim.Adam([param], betas=(0.9999, 0.99999))
    saved = optimizer.state_dict()
    moments = {"exp_avg": minigrad.tensor(mean), "exp_avg_sq": minigrad.tensor(square)}
    saved["state"] = {0: {"step": minigrad.tensor(1.0), **moments}}
    saved["freezing"] = {
        0: {"frozen": minigrad.tensor(frozen), "step_counts": minigrad.tensor(counts)}
    }
    optimizer.load_state_dict(saved)
    optimizer.step()

    rule = rules.Adam.from_group(optimizer.param_groups[0])
    factors = np.array([rule.factors(count) for count in counts.tolist()], np.float32).T
    expected, _ = rule.update(weight, grad, (mean, square, None), factors)
    np.testing.assert_array_equal(param.numpy(), np.where(frozen, weight, expected))
    np.testing.assert_array_equal(optimizer.step_counts(param).numpy(), counts + ~frozen)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("mask", MASKS)
def test_a_step_allocates_nothing_the_size_of_the_parameter(mask, layout):
    threads.set_num_threads(1)
    param, optimizer = train(mask, layout)
    tracemalloc.start()
    optimizer.step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < param.numel()  # under one byte an element


@pytest.mark.parametrize(
    ("target", "entries"),
    [
        (lambda w: (w[100:],), SHAPE[0]),
        (lambda w: (w, [3, 5]), SHAPE[0]),
        (lambda w: (w.t()[:, :7],), SHAPE[0]),
        (lambda w: (w, (minigrad.arange(SHAPE[0]) < 9)[:, None].expand(SHAPE)), SHAPE[0]),
        (lambda w: (w[:, 0],), SHAPE[0] * SHAPE[1]),
    ],
)
def test_a_mask_takes_five_bytes_for_each_row_or_element(target, entries):
    param = minigrad.zeros(SHAPE)
    optimizer = minigrad.optim.Adam([param])
    optimizer.freeze(*target(param))
    saved = optimizer.state_dict()["freezing"][0]
    assert sum(tensor.numpy().nbytes for tensor in saved.values()) == 5 * entries


def test_two_python_threads_step_at_once():
    threads.set_num_threads(2)
    expected, results = train("elements")[0].numpy(), []
    pair = [threading.Thread(target=lambda: results.append(train("elements"))) for _ in range(2)]
    for thread in pair:
        thread.start()
    for thread in pair:
        thread.join()
    assert [np.array_equal(param.numpy(), expected) for param, _ in results] == [True, True]


def test_momentum_without_a_gradient_decays_to_zero_not_to_denormals():
    param = minigrad.ones(20)
    optimizer = minigrad.optim.SGD([param], momentum=0.9)
    param.grad = minigrad.full((20,), 1e-36)
    for _ in range(50):
        optimizer.step()
        param.grad.zero_()
    assert not optimizer.state[param]["momentum_buffer"].any()


@pytest.mark.parametrize("loop", ["step_all", "step_chosen", "step_rows", "step_elements"])
@pytest.mark.slow
def test_the_loops_vectorize(loop):
    rule = rules.Adam.from_group(minigrad.optim.Adam([minigrad.ones(1)]).param_groups[0])
    loop = getattr(update_loops, loop)
    signature, constants = updates.specialize(loop, rule, np.dtype(np.float32))
    compiled = numba.njit(signature, **intrinsics.OPTIONS)(compiler.link(loop, constants, []))
    code = compiled.inspect_llvm(compiled.signatures[0])
    assert "@llvm.sqrt.v" in code or "@llvm.sqrt.nxv" in code


def test_set_num_threads_reaches_numpy():
    threads.set_num_threads(1)
    assert threads.get_num_threads() == 1
    pools = [pool for pool in threadpoolctl.threadpool_info() if "numpy" in pool["filepath"]]
    assert all(pool["num_threads"] == 1 for pool in pools)
    for bad in (0, -1, 1.5):
        with pytest.raises(RuntimeError, match="positive integer"):
            threads.set_num_threads(bad)


def test_no_thread_is_still_writing_after_ctrl_c():
    begun, interrupted, written = threading.Event(), threading.Event(), []

    def kernel(start, stop):
        if start == 0:
            assert begun.wait(60)
            interrupted.set()
            raise KeyboardInterrupt
        begun.set()
        interrupted.wait(60)
        for _ in range(100):
            time.sleep(0)  # lets the other thread go on, if nothing holds it back
        written.append(start)

    with pytest.raises(KeyboardInterrupt):
        workers.run_in_parts(kernel, 2, 2)
    assert written == [1]
