"""Everything that exists only for speed. None of it is needed to understand minigrad.

Each module offers a faster version of a kernel, a formula or the update loop, which gives the same
numbers. The plain function carries `@has_fast_path`, and the faster one `@fast_path_for(...)`.
"""

from minigrad.accelerated import (  # noqa: F401
    embedding,
    erf,
    exponentials,
    lstm,
    normalization,
    selection,
    sliding,
    sums,
    updates,
)
from minigrad.accelerated.allocator import keep_freed_memory
from minigrad.accelerated.switch import is_plain, plain

__all__ = ["is_plain", "plain"]

if not is_plain():
    keep_freed_memory()
