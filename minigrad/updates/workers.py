"""Share one kernel call among threads.

Kernels release the GIL, so plain Python threads will do. Unlike Numba's own, these survive a
fork, serve several callers at once, and sleep when idle, which leaves the cores to NumPy's BLAS.
"""

import itertools
import os
import queue
import threading
from collections.abc import Callable
from typing import Any

_jobs: "queue.SimpleQueue[_Job]" = queue.SimpleQueue()
_workers: list[threading.Thread] = []


class _Job:
    """A call that is made once, by whichever thread gets to it first."""

    def __init__(self, kernel: Callable[..., None], arguments: tuple[Any, ...]) -> None:
        self.waiting = [(kernel, arguments)]
        self.running = threading.Lock()
        self.error: Exception | None = None

    def finish(self) -> None:
        with self.running:
            if self.waiting:
                kernel, arguments = self.waiting.pop()
                try:
                    kernel(*arguments)
                except Exception as error:
                    self.error = error


def run_in_parts(kernel: Callable[..., None], size: int, parts: int, *arguments: Any) -> None:
    """Call `kernel(start, stop, *arguments)` on `parts` ranges that together cover `size`."""
    while len(_workers) < parts - 1:
        worker = threading.Thread(target=_serve, name="minigrad-step", daemon=True)
        worker.start()
        _workers.append(worker)
    bounds = [size * part // parts for part in range(parts + 1)]
    jobs = [_Job(kernel, (start, stop, *arguments)) for start, stop in itertools.pairwise(bounds)]
    for job in jobs[1:]:
        _jobs.put(job)
    for job in jobs:
        job.finish()  # rather than wait for a worker that has not begun, do its part here
    for job in jobs:
        if job.error:
            raise job.error


def _serve() -> None:
    while True:
        _jobs.get().finish()


def _forget_workers() -> None:
    """A forked child has none of its parent's threads."""
    global _jobs
    _jobs = queue.SimpleQueue()
    _workers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
