"""What `compare` counts as rounding, as a tie and as a fault, on made-up events and text."""

import io

import numpy as np
import pytest

from minigrad.compare.events import Event, Findings, Run
from minigrad.compare.judge import Judge
from minigrad.compare.marks import mark
from minigrad.compare.printed import rows, same_text
from minigrad.compare.ties import branches_taken


def judge_passes(numbers, edit, flips=0):
    """Judge 200 backward passes. In those of `numbers`, minigrad's gradient of `weight` is edited,
    and `flips` of its ReLU's inputs are blocked."""
    random = np.random.default_rng(0)
    judge = Judge(Findings())
    for number in range(1, 201):
        shapes = {"head": (10, 32), "weight": (32, 20), "bias": (32,)}
        theirs = {name: random.standard_normal(shape, "f4") for name, shape in shapes.items()}
        theirs["bias"] *= 1e-7  # as before BatchNorm
        ours = {name: grad * np.float32(1 + 2e-7) for name, grad in theirs.items()}
        ours["bias"] = random.permutation(ours["bias"])
        arriving, passed = np.ones(1000), np.ones(1000)
        if number in numbers:
            edit(ours["weight"])
            passed[:flips] = 0
        events = (
            Event("backward", grads=grads, branches=[("Relu", branches_taken(grad_in, arriving))])
            for grads, grad_in in ((ours, passed), (theirs, arriving))
        )
        if not judge.compare(*events):
            break
    return judge.findings


def one_unit(grad):
    grad[3] += 0.2


def scaled(grad):
    grad *= 1.01


def not_a_number(grad):
    grad[0, 0] = np.nan


@pytest.mark.parametrize("numbers", [[], [1], [20, 21, 90], [50, 80, 95, *range(170, 201)]])
def test_rounding_and_ties_agree(numbers):
    findings = judge_passes(numbers, one_unit, flips=1)
    assert (findings.parting, findings.backwards, findings.ties) == ("", 200, len(numbers))


@pytest.mark.parametrize("flips", [0, 1])
@pytest.mark.parametrize("edit", [one_unit, scaled, not_a_number])
@pytest.mark.parametrize("start", [1, 120])
def test_a_lasting_fault_is_named_where_it_began(start, edit, flips):
    parting = judge_passes(range(start, 999), edit, flips).parting
    assert parting.startswith(f"at step {start},")
    assert "gradient of weight" in parting and "head" not in parting


@pytest.mark.parametrize(("edit", "flips"), [(one_unit, 0), (scaled, 500), (not_a_number, 1)])
def test_a_single_jump_that_no_tie_explains(edit, flips):
    assert judge_passes([150], edit, flips).parting.startswith("at step 150,")


@pytest.mark.parametrize(("ours", "agree"), [(np.inf, True), (-np.inf, False), (1.0, False)])
def test_an_infinite_gradient_must_have_the_same_sign(ours, agree):
    judge = Judge(Findings())
    events = (Event("backward", grads={"w": np.array([1.0, last])}) for last in (ours, np.inf))
    assert judge.compare(*events) == agree
    assert agree or f"at [1] it is {ours:g} on minigrad and inf on torch" in judge.findings.parting


def step(our_update, their_update):
    judge = Judge(Findings())
    ours, theirs = np.ones(2, "f4"), np.nextafter(np.ones(2, "f4"), 2)
    judge.compare(Event("step", values={"w": ours}), Event("step", values={"w": theirs}))
    ours += our_update
    theirs = theirs + np.float32(their_update)
    judge.compare(*(Event("end of step", values={"w": value}) for value in (ours, theirs)))
    return judge.findings, ours, theirs


def test_a_wrong_update_is_caught_though_the_weight_hardly_shows_it():
    findings, _, _ = step([1.01e-3, 0], [1e-3, 0])
    assert "the update of w differs by" in findings.parting


def test_only_elements_that_moved_are_taken_from_torch():
    findings, ours, theirs = step([1e-3, 0], [1e-3, 0])
    assert not findings.parting
    assert ours[0] == theirs[0] and ours[1] == 1 != theirs[1]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("loss 0.1234", "loss 0.1235"),
        ("2.302585124969482", "2.3025853633880615"),
        ("tensor([0., 0.])", "tensor([-1.4901e-08,  0.0000e+00])"),
        ("tensor([1.0000, 2.0000])", "tensor([1., 2.])"),
        ("tensor([1., 2.,\n   3.])", "tensor([1.,\n   2., 3.])"),
        ("<MulBackward0 object at 0x7f01a2b3c4d0>", "<MulBackward0 object at 0x55e0aa01>"),
        ("<class 'minigrad.nn.Linear'>", "<class 'torch.nn.modules.linear.Linear'>"),
        ("took 0.31 s at 10:00:01", "took 12.5 s at 10:00:14"),
        ("2026-12-25T10:00:01.123456", "2026-12-25T10:00:14.654321"),
        (
            "runs/20261225-100001/run_2026-12-25_10-00-01",
            "runs/20261225-100114/run_2026-12-25_10-01-14",
        ),
        ("PyTorch 2.13.0+minigrad", "PyTorch 2.13.0+cpu"),
    ],
)
def test_text_that_agrees(ours, theirs):
    assert same_text(ours, theirs)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("loss 0.1234", "loss 0.1237"),
        ("tensor([1., 2.])", "tensor([1., 3.])"),
        ("0.5", "0.6"),
        ("100000 right", "100001 right"),
        ("params 25557032", "params 11689512"),
        ("params 20261224", "params 20261216"),
        ("crc 0xdeadbeef", "crc 0xdeadbee0"),
        ("tensor([1, 2])", "tensor([1., 2.])"),
        ("tensor(nan)", "tensor(0.)"),
        ("3 steps", "4 steps"),
        ("True", "False"),
        ("torch.float32", "torch.float64"),
        ("grad_fn=<SumBackward0>", "grad_fn=<SumBackward1>"),
    ],
)
def test_text_that_differs(ours, theirs):
    assert not same_text(ours, theirs)


def test_a_printed_error_is_compared_by_its_type():
    def shown(error):
        return mark(f"caught: {str(error)[:20]}...", error)

    ours = shown(RuntimeError("in minigrad's own words,\nat length"))
    assert same_text(ours, shown(RuntimeError("as torch puts it, at length")))
    assert not same_text(ours, shown(ValueError("as torch puts it, at length")))


@pytest.mark.parametrize(
    ("gaps", "verdicts"),
    [([1e-7, 1e-5, 5e-4, 2e-2], [True] * 4), ([1e-7, 1e-7, 1e-7, 2e-2], [True] * 3 + [False])],
)
def test_printed_numbers_may_drift_but_not_jump(gaps, verdicts):
    outputs = ([f"loss {1 + gap:.9f}\n" for gap in offsets] for offsets in (gaps, [0] * len(gaps)))
    assert [row.agree for row in rows(*outputs, Run("minigrad", ""))] == verdicts


def agree(ours, theirs):
    outputs = (io.StringIO(text, newline="") for text in (ours, theirs))
    return all(row.agree for row in rows(*outputs, Run("minigrad", "")))


def bar(done, rate="9.1it/s", figures=""):
    return f"\r{done * 25:3}%|{'#' * done:4}| {done}/4 [00:01<00:00, {rate}{figures}]"


FRAMES = 'Traceback (most recent call last):\n  File "/a.py", line 1\n    f()\n'


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (bar(1) + bar(4, "1.2s/it") + "  \n", bar(2) + bar(3) + bar(4) + "\n", True),
        (bar(1) + "[INFO] a\n", bar(2, figures=", x=[1]") + "[INFO] a\n", True),
        (bar(1) + "loss 1\n", bar(1) + "loss 2\n", False),
        (bar(4, figures=", loss=1") + "\n", bar(4, figures=", loss=2") + "\n", False),
        ("/a.py:1: UserWarning: in\nour words\n  f()\nend\n", "end\n", True),
        ("/a.py:1: UserWarning: 1\n  warn(x)\n", "/a.py:1: UserWarning: 2\n  warn(x)\n", False),
        ("/a.py:1: Warning: late\nloss 1\n", "/a.py:1: Warning: late\nloss 2\n", False),
        ("", "[W1231 10:00:01.5 NNPACK.cpp:57] no support\n", True),
        ("I1231 10:00:01.5 1 a.py:5] loss 1\n", "I1231 10:00:01.5 1 a.py:5] loss 2\n", False),
        (FRAMES + "  more\nTypeError: ours\n", FRAMES + "TypeError: theirs\n", True),
        (FRAMES + "TypeError: ours\n", "", False),
        (FRAMES + "    raise E(x)\nE: 0.1\n", FRAMES + "    raise E(x)\nE: 0.9\n", False),
    ],
)
def test_noise_is_left_out_and_results_are_not(ours, theirs, expected):
    assert agree(ours, theirs) == expected
