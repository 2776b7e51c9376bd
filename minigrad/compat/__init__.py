"""The corners of torch's namespace that course code touches without needing them.

Checks such as `cuda.is_available()` answer as torch does on a machine with no GPU. What is outside
minigrad's scope can be imported, and raises a one-line error that names it when it is used.
"""

from typing import TYPE_CHECKING

from minigrad.compat import settings
from minigrad.compat.closeness import assert_close
from minigrad.compat.devices import *  # noqa: F403
from minigrad.compat.mixed_precision import GradScaler, autocast
from minigrad.compat.release import TORCH_VERSION
from minigrad.compat.settings import *  # noqa: F403
from minigrad.compat.stand_in import StandIn

amp = StandIn("torch.amp", autocast=autocast, GradScaler=GradScaler)
testing = StandIn("torch.testing", assert_close=assert_close)
version = StandIn("torch.version", __version__=TORCH_VERSION, cuda=None, hip=None, debug=False)

compile = StandIn("torch.compile")
complex = StandIn("torch.complex")
export = StandIn("torch.export")
fft = StandIn("torch.fft")
fx = StandIn("torch.fx")
hub = StandIn("torch.hub")
multiprocessing = StandIn("torch.multiprocessing")
onnx = StandIn("torch.onnx")
profiler = StandIn("torch.profiler")
quantization = StandIn("torch.quantization")
sparse = StandIn("torch.sparse")
sparse_coo_tensor = StandIn("torch.sparse_coo_tensor")
sparse_csr_tensor = StandIn("torch.sparse_csr_tensor")
special = StandIn("torch.special")
vmap = StandIn("torch.vmap")

if not TYPE_CHECKING:  # a type checker cannot read this, and follows the imports instead
    __all__ = [name for name, value in globals().items() if isinstance(value, StandIn)]
    __all__ += ["GradScaler", "autocast", *settings.__all__]
