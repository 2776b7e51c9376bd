"""The methods that torch also offers as functions: `relu_(x)` for `x.relu_()`."""

from minigrad.tensors.tensor import Tensor

abs_ = Tensor.abs_
ceil_ = Tensor.ceil_
clamp_ = Tensor.clamp_
clamp_max_ = Tensor.clamp_max_
clamp_min_ = Tensor.clamp_min_
clip_ = Tensor.clip_
cos_ = Tensor.cos_
detach = Tensor.detach
detach_ = Tensor.detach_
erf_ = Tensor.erf_
exp_ = Tensor.exp_
expm1_ = Tensor.expm1_
fill_ = Tensor.fill_
floor_ = Tensor.floor_
index_put_ = Tensor.index_put_
is_complex = Tensor.is_complex
is_floating_point = Tensor.is_floating_point
is_inference = Tensor.is_inference
log10_ = Tensor.log10_
log1p_ = Tensor.log1p_
log2_ = Tensor.log2_
log_ = Tensor.log_
nan_to_num_ = Tensor.nan_to_num_
neg_ = Tensor.neg_
numel = Tensor.numel
reciprocal_ = Tensor.reciprocal_
relu_ = Tensor.relu_
round_ = Tensor.round_
rsqrt_ = Tensor.rsqrt_
sigmoid_ = Tensor.sigmoid_
sin_ = Tensor.sin_
sqrt_ = Tensor.sqrt_
square_ = Tensor.square_
tan_ = Tensor.tan_
tanh_ = Tensor.tanh_
trunc_ = Tensor.trunc_
zero_ = Tensor.zero_

__all__ = [name for name in dir() if name in dir(Tensor) and not name.startswith("_")]
