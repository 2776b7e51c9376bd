"""nn.init and nn.utils."""

import math

import pytest

import minigrad
from tests.nn.both import agree, on_both, outcome, warned

FILLS = [
    ("uniform_", (3, 7), (-2, 3)),
    ("normal_", (3, 7), (1, 0.1)),
    ("constant_", (2,), (0.3,)),
    ("ones_", (2,), ()),
    ("zeros_", (), ()),
    ("eye_", (2, 3), ()),
    ("dirac_", (6, 2, 3, 2), (2,)),
    ("dirac_", (2, 3, 3), ()),
    ("xavier_uniform_", (4, 2, 3), (2.0,)),
    ("xavier_normal_", (4, 2, 3), ()),
    ("kaiming_uniform_", (4, 2, 3), (0.2, "FAN_OUT")),
    ("kaiming_normal_", (4, 2, 3), (0, "fan_in", "tanh")),
    ("orthogonal_", (3, 2, 4), (2,)),
    ("orthogonal_", (6, 3), ()),
    ("orthogonal_", (0, 3), ()),
    ("sparse_", (7, 3), (0.4,)),
    ("trunc_normal_", (9, 9), ()),
    ("trunc_normal_", (3,), (0, 0.02)),
    ("trunc_normal_", (20,), (0, 1, -0.39, 0.39)),
    ("trunc_normal_", (20,), (0, 1, -0.38, 0.38)),
    ("trunc_normal_", (20,), (0.5, 0.5, 1, 3)),
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("name", "shape", "args"), FILLS)
def test_fill(name, shape, args, dtype):
    def scenario(engine):
        weight = engine.nn.Parameter(engine.empty(shape, dtype=getattr(engine, dtype)))
        return [getattr(engine.nn.init, name)(weight, *args) is weight, weight, weight.is_leaf]

    agree(scenario)


@on_both
def test_fills_use_the_given_generator(engine):
    init, generator = engine.nn.init, engine.Generator().manual_seed(5)
    fills = (init.xavier_uniform_, init.kaiming_normal_, init.orthogonal_, init.trunc_normal_)
    sparse = init.sparse_(engine.empty(4, 3), 0.5, generator=generator)
    return [sparse, *[fill(engine.empty(4, 3), generator=generator) for fill in fills]]


@on_both
def test_old_names_work_and_warn(engine):
    weight = engine.empty(2, 2)
    return [warned(lambda: engine.nn.init.xavier_normal(weight), "deprecated"), weight]


@on_both
def test_gains(engine):
    gain = engine.nn.init.calculate_gain
    names = (
        "linear",
        "conv2d",
        "conv_transpose1d",
        "sigmoid",
        "tanh",
        "relu",
        "leaky_relu",
        "selu",
    )
    return [*map(gain, names), gain("leaky_relu", 0.2)]


@on_both
def test_init_mistakes(engine):
    init, vector, matrix = engine.nn.init, engine.ones(2), engine.ones(3, 2)
    return [
        outcome(lambda: init.xavier_uniform_(vector), "fewer than 2 dimensions"),
        outcome(lambda: init.kaiming_normal_(matrix, mode="fan"), "not supported"),
        outcome(lambda: init.calculate_gain("gelu"), "Unsupported nonlinearity gelu"),
        outcome(lambda: init.calculate_gain("leaky_relu", "x"), "not a valid number"),
        outcome(lambda: init.eye_(vector), "2 dimensions"),
        outcome(lambda: init.orthogonal_(vector), "2 or more dimensions"),
        outcome(lambda: init.dirac_(matrix), "3, 4, or 5 dimensions"),
        outcome(lambda: init.dirac_(matrix[None], 2), "divisible by groups"),
        warned(lambda: init.trunc_normal_(vector, mean=5), "more than 2 std"),
    ]


def with_gradients(engine):
    shapes = [(3, 2), (), (4,)]
    parameters = [engine.zeros(shape, requires_grad=True) for shape in shapes]
    for parameter in parameters:
        parameter.grad = engine.randn(parameter.shape)
    return [*parameters, engine.zeros(1, requires_grad=True)]


@pytest.mark.parametrize("norm_type", [1, 2, 3.5, math.inf, "inf"])
@pytest.mark.parametrize("max_norm", [0.5, 100])
def test_clip_grad_norm(max_norm, norm_type):
    def scenario(engine):
        parameters = with_gradients(engine)
        norm = engine.nn.utils.clip_grad_norm_(iter(parameters), max_norm, norm_type)
        return [norm, [parameter.grad for parameter in parameters]]

    agree(scenario)


@on_both
def test_clipping_corner_cases(engine):
    utils = engine.nn.utils
    a, b, c, no_grad = with_gradients(engine)
    a.grad[0, 0] = math.nan
    used_up = (parameter for parameter in ())
    return [
        utils.clip_grad_value_([c, no_grad], 0.5),
        utils.clip_grad_norm_(c, 0.1),
        utils.clip_grad_norm_([no_grad], 1),
        warned(lambda: utils.clip_grad_norm_(used_up, 1), "empty generator"),
        warned(lambda: utils.clip_grad_norm(b, 1), "deprecated"),
        outcome(lambda: utils.clip_grad_norm_([a, b], 1, error_if_nonfinite=True), "non-finite"),
        utils.clip_grad_norm_([a, b], 1),
        [a.grad, b.grad, c.grad],
    ]


@on_both
def test_parameters_as_a_vector(engine):
    layer, utils = engine.nn.Linear(3, 2), engine.nn.utils
    vector = utils.parameters_to_vector(layer.parameters())
    vector.square().sum().backward()
    values = engine.arange(8.0)
    utils.vector_to_parameters(values, layer.parameters())
    values.mul_(2)
    return [vector, layer.weight.grad, list(layer.parameters())]


def test_a_short_vector_changes_no_parameter():
    layer = minigrad.nn.Linear(3, 2)
    before = layer.weight.tolist()
    with pytest.raises(RuntimeError, match="hold 8 values, the vector only 7"):
        minigrad.nn.utils.vector_to_parameters(minigrad.zeros(7), layer.parameters())
    assert layer.weight.tolist() == before
