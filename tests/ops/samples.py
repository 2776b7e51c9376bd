"""torch's own samples for each operation, in every form that minigrad should accept.

`python -m tests.ops.samples [NAME ...]` prints how many agree.
"""

import operator
import re
import sys
import warnings
from collections import Counter
from typing import NamedTuple

import torch
from torch.testing._internal.common_methods_invocations import op_db

from tests.ops.check import check_op

# The operations that the documentation promises. `F.` stands for nn.functional.
CORE = """
abs add sub mul div neg pow square sqrt rsqrt reciprocal exp expm1 log log1p log2 log10
sin cos tan tanh sigmoid erf sign floor ceil round remainder clamp maximum minimum where masked_fill
lerp addcmul addcdiv nan_to_num clone
eq ne lt le gt ge isnan isinf isfinite isclose logical_and logical_or logical_not
sum mean prod max min amax amin argmax argmin var std norm logsumexp cumsum all any
count_nonzero nonzero sort argsort topk softmax log_softmax
matmul mm bmm mv dot outer addmm einsum trace
view view_as reshape flatten unflatten squeeze unsqueeze transpose t T permute expand expand_as
contiguous narrow select split chunk unbind cat stack repeat flip tril triu diag diagonal
gather scatter scatter_add index_select index_add index_fill masked_select
F.linear F.conv1d F.conv2d F.max_pool1d F.max_pool2d F.avg_pool2d F.adaptive_avg_pool2d
F.embedding F.one_hot F.batch_norm F.layer_norm F.normalize F.pad F.dropout
F.relu F.leaky_relu F.elu F.gelu F.silu F.softplus F.logsigmoid
F.mse_loss F.l1_loss F.smooth_l1_loss F.nll_loss F.cross_entropy
F.binary_cross_entropy F.binary_cross_entropy_with_logits
""".split()  # noqa: SIM905

# Those that minigrad has as well, because scripts use them.
EXTRA = """
acos acosh asin asinh atan atan2 atanh cosh sinh hypot deg2rad rad2deg trunc frac erfc erfinv exp2
logit logaddexp xlogy fmod floor_divide true_divide rsub clamp_min clamp_max
logical_xor bitwise_and bitwise_or bitwise_xor bitwise_not bitwise_left_shift bitwise_right_shift
allclose equal isposinf isneginf argwhere isin searchsorted bucketize bincount histc unique
histogram nansum nanmean var_mean std_mean quantile corrcoef median mode kthvalue aminmax dist cdist
cumprod diff addmv baddbmm inner tensordot kron cross logdet
linalg.inv linalg.det linalg.solve linalg.matrix_power linalg.cross
linalg.vector_norm linalg.matrix_norm linalg.norm
mT ravel reshape_as movedim broadcast_to broadcast_tensors atleast_1d atleast_2d meshgrid
unfold as_strided hstack vstack dstack column_stack tensor_split hsplit vsplit
tile repeat_interleave roll rot90 fliplr flipud diag_embed diagflat
take take_along_dim index_copy index_put masked_scatter
""".split()  # noqa: SIM905

# Variants that are not run, and why.
LEFT_OUT = {
    "F.silu.complex": "complex tensors are out of scope",
    "bmm.triton_optimized": "its samples are for a GPU kernel",
    "F.batch_norm.without_cudnn": "torch runs it on a GPU only",
    "as_strided.partial_views": "its samples look outside the tensor, which check_op does not copy",
    "linalg.norm.subgradients_at_zero": "torch's choices there follow no rule: some are NaN",
}
_TIES = "torch leaves the order of equal values open, and integer samples have many"
# The samples that do run and disagree: the operations, what the failure looks like, and why.
KNOWN_DIFFERENCES = [
    ("sort topk kthvalue mode", r"^torch.(u?int|bool).*value 1: \[", _TIES),
    ("argsort", r"^torch.(uint8|bool).*value 0: \[", _TIES),
    ("F.embedding", "does not support sparse", "sparse gradients are out of scope"),
    ("quantile", "does not support gradients for the q", "no gradient for q"),
    ("linalg.norm linalg.matrix_norm", "the matrix norm with ord=-?2", "no spectral norm"),
    ("linalg.norm", r"on \[\((0,|\d, 0|0, \d)\)", "norms of empty tensors"),
    ("acosh asinh atanh", "inplace version of", "torch has no derivative to compare with"),
    ("as_strided", "no attribute 'as_strided_'", "no in-place form"),
]
# On purpose, these gradients are not the slope of the result. They are compared with torch's only.
NOT_A_SLOPE = {"F.embedding"}  # padding_idx, max_norm and scale_grad_by_freq

VALUE_DTYPES = (torch.float32, torch.int64, torch.int32, torch.uint8, torch.bool)

# Where a sample's arguments are not simply those of the function with the operation's name.
CALLS = {
    "T": lambda engine, x: x.T,
    "mT": lambda engine, x: x.mT,
    "einsum": lambda engine, tensors, equation: engine.einsum(equation, tensors),
    "where": lambda engine, x, condition, other: engine.where(condition, x, other),
    "F.embedding": lambda engine, weight, index, **options: engine.nn.functional.embedding(
        index, weight, **options
    ),
}


class Case(NamedTuple):
    form: str
    call: object
    args: tuple
    kwargs: dict


def short(name):
    return name.replace("nn.functional.", "F.")


def variants(names):
    """torch's descriptions of these operations: often several for one name."""
    return [op for op in op_db if short(op.name) in names and short(op.full_name) not in LEFT_OUT]


def as_method(name):
    return lambda engine, x, *args, **kwargs: getattr(x, name)(*args, **kwargs)


def as_function(name):
    if short(name) in CALLS:
        return CALLS[short(name)]
    if "." not in name and not callable(getattr(torch, name, None)):
        return as_method(name)
    return lambda engine, *args, **kwargs: operator.attrgetter(name)(engine)(*args, **kwargs)


def in_place(op, through_view):
    """The in-place form, on a tensor in mid-graph or on a view of one."""

    def call(engine, x, *args, **kwargs):
        base = engine.stack([x, x]) if through_view else x.clone()
        target = base[1] if through_view else base
        if op.name.startswith("nn.functional."):
            result = as_function(op.name)(engine, target, *args, **{**kwargs, "inplace": True})
        else:
            result = getattr(target, f"{op.name}_")(*args, **kwargs)
        return base, target, result is target

    return call


def cases(op, dtype, source="sample_inputs"):
    """Each sample as a function call; in float64 also in every other form that torch has."""
    tracked = dtype == torch.float64 and op.supports_autograd
    function = as_function(op.name)
    torch.default_generator.manual_seed(0)
    for sample in list(getattr(op, f"{source}_func")(op, "cpu", dtype, tracked)):
        args, kwargs = (sample.input, *sample.args), sample.kwargs
        yield Case("function", function, args, kwargs)
        if not isinstance(sample.input, torch.Tensor) or op.name.startswith("nn.functional.max_"):
            continue  # pooling has over half of all the samples, so it runs once
        if op.inplace_variant and not sample.broadcasts_input and _fits(function, args, kwargs):
            yield Case("in place", in_place(op, through_view=False), args, kwargs)
            if tracked:
                yield Case("in place on a view", in_place(op, through_view=True), args, kwargs)
        if dtype != torch.float64:
            continue
        if op.method_variant:
            yield Case("method", as_method(op.name), args, kwargs)
        if op.name not in ("view", "view_as", "as_strided"):  # these depend on the strides
            gappy = sample.noncontiguous()
            yield Case("non-contiguous", function, (gappy.input, *gappy.args), gappy.kwargs)


def _fits(function, args, kwargs):
    """Whether the dtype of the result may be written into the first argument."""
    with torch.no_grad():
        return torch.can_cast(function(torch, *args, **kwargs).dtype, args[0].dtype)


def dtypes(op):
    return [d for d in (torch.float64, *VALUE_DTYPES) if d in op.supported_dtypes("cpu")]


def verdicts(op, source="sample_inputs"):
    """For each case of `op`: its dtype, its form, and what went wrong or None."""
    slope = short(op.name) not in NOT_A_SLOPE
    for dtype in dtypes(op):
        for form, call, args, kwargs in cases(op, dtype, source):
            measure = slope and form == "function"
            try:
                check_op(call, *args, finite_differences=measure, **kwargs)
            except Exception as error:
                shown = [tuple(x.shape) if isinstance(x, torch.Tensor) else x for x in args]
                problem = f"{type(error).__name__}: {error} on {shown} {kwargs}"
                yield dtype, form, f"{dtype}, {form}: {problem}"
            else:
                yield dtype, form, None


def excuse(op, problem):
    """The reason for a known difference; None for a new one."""
    for names, pattern, reason in KNOWN_DIFFERENCES:
        if short(op.name) in names.split() and re.search(pattern, problem):
            return reason
    return None


def main(names):
    agree, total, differences = Counter(), Counter(), Counter()
    for op in variants(names):
        for dtype, form, problem in verdicts(op):
            kind = "float64, with gradients" if dtype == torch.float64 else "other dtypes"
            total[kind, form] += 1
            if problem is None:
                agree[kind, form] += 1
            else:
                differences[f"{short(op.full_name)}: {excuse(op, problem) or problem}"] += 1
    for row in sorted(total):
        print(f"{agree[row]:6} of {total[row]:6} agree: {', '.join(row)}")
    print(f"{agree.total():6} of {total.total():6} agree in all")
    for difference, count in differences.items():
        print(f"{count:6} differ in {difference}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1:] or CORE)
