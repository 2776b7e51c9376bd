"""How large a checkpoint may be. `save` and `load` apply the same limits."""

import pickle

MIB = 2**20
MAX_BYTES = 4096 * MIB  # the whole file, unpacked; also any one tensor, however it is strided
MAX_PICKLE_BYTES = 64 * MIB  # everything but the tensors' numbers
MAX_PICKLE_STEPS = 4_000_000  # about one per number, string or container
MAX_EXPANSION = 20  # how much a compressed file may grow, beyond MAX_PICKLE_BYTES


class CheckpointError(RuntimeError, pickle.UnpicklingError):
    """A checkpoint is refused. torch raises either base class, so code may catch either."""


def check_size(what: str, size: int, limit: int) -> None:
    """Refuse `size` bytes if they are over the limit."""
    if size > limit:
        raise CheckpointError(
            f"The checkpoint is too large: {what} takes {size / MIB:,.0f} MiB, "
            f"and the limit is {limit // MIB:,} MiB."
        )


def check_steps(steps: int) -> None:
    """Refuse a pickle that would take too long to read."""
    if steps > MAX_PICKLE_STEPS:
        raise CheckpointError(
            f"The checkpoint is too large: the limit is {MAX_PICKLE_STEPS:,} pickle instructions, "
            "about one per Python value. Keep long lists of numbers in tensors."
        )


def damaged(detail: object) -> CheckpointError:
    """The error for a file that starts like a checkpoint but does not hold together."""
    return CheckpointError(f"The checkpoint is damaged or truncated: {detail}.")
