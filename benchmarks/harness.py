"""Time minigrad beside a peer, in turns, so that both meet the same noise."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

Work = Callable[[], object]


@dataclass(frozen=True)
class Case:
    """`ours` and `peer` each do their set-up and return the work to time."""

    name: str
    ours: Callable[[], Work]
    peer: Callable[[], Work]
    must: float | None = None  # the least acceptable ratio
    peer_name: str = "torch"


@dataclass(frozen=True)
class Result:
    ours: float  # median seconds for one call
    peer: float
    ratio: float  # the median of the peer's time over ours, round by round
    low: float  # its quartiles
    high: float


def _seconds_per_call(work: Work, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


def _turn(work: Work, seconds: float) -> float:
    # Idle worker threads spin for a while. Let the other side's stop, then wake this side's.
    time.sleep(0.12)
    calls = max(1, int(seconds / _seconds_per_call(work, 1)))
    return _seconds_per_call(work, calls)


def measure(case: Case, rounds: int, seconds: float = 0.1) -> Result:
    ours, peer = case.ours(), case.peer()
    ours(), peer()  # compile kernels and allocate state
    pairs = [(_turn(ours, seconds), _turn(peer, seconds)) for _ in range(rounds)]
    low, ratio, high = statistics.quantiles([theirs / own for own, theirs in pairs], n=4)
    own_times, peer_times = zip(*pairs)
    return Result(statistics.median(own_times), statistics.median(peer_times), ratio, low, high)
