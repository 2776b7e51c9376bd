"""Share one kernel call among threads.

Kernels release the GIL, so plain Python threads will do. Unlike Numba's own, these survive a
fork and serve several callers at once. Waking a sleeping thread takes as long as a step of half
a million elements, so a thread with nothing to do stays awake for about a tenth of a millisecond.
Then it sleeps, which leaves the cores to NumPy's BLAS.
"""

import functools
import os
import queue
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

_jobs: "queue.SimpleQueue[_Job]" = queue.SimpleQueue()
_workers: list[threading.Thread] = []
_posted = np.zeros(1, np.int64)  # goes up when there are new jobs


class _Job:
    """A call that is made once, by whichever thread gets to it first."""

    def __init__(self, kernel: Callable[..., None], arguments: tuple[Any, ...]) -> None:
        self.waiting = [(kernel, arguments)]
        self.running = threading.Lock()
        self.done = np.zeros(1, np.int64)
        self.error: Exception | None = None

    def finish(self) -> None:
        with self.running:
            if self.waiting:
                kernel, arguments = self.waiting.pop()
                try:
                    kernel(*arguments)
                except Exception as error:
                    self.error = error
                self.done[0] = 1


def run_in_parts(kernel: Callable[..., None], size: int, parts: int, *arguments: Any) -> None:
    """Call `kernel(start, stop, *arguments)` on `parts` ranges that together cover `size`."""
    spin = _spinner()
    while len(_workers) < parts - 1:
        worker = threading.Thread(target=_serve, args=[spin], name="minigrad-step", daemon=True)
        worker.start()
        _workers.append(worker)
    jobs = [
        _Job(kernel, (size * part // parts, size * (part + 1) // parts, *arguments))
        for part in range(parts)
    ]
    for job in jobs[1:]:
        _jobs.put(job)
    _posted[0] += 1
    for job in jobs:
        if not job.waiting:
            spin(job.done, 0)
        job.finish()  # rather than wait for a worker that has not begun, do its part here
    for job in jobs:
        if job.error:
            raise job.error


def _serve(spin: Callable[..., None]) -> None:
    while True:
        seen = _posted.item()
        if _jobs.empty():
            spin(_posted, seen)
        _jobs.get().finish()


@functools.cache
def _spinner() -> Callable[..., None]:
    from minigrad.updates.compiling import compile_spin  # slow: it imports Numba

    return compile_spin()


def _forget_workers() -> None:
    """A forked child has none of its parent's threads."""
    global _jobs
    _jobs = queue.SimpleQueue()
    _workers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
