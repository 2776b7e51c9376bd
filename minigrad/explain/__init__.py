"""See why a weight moved, and what the graph and its hooks did."""

from minigrad.explain.graph import draw, list_hooks, trace
from minigrad.explain.steps.findings import Finding
from minigrad.explain.steps.watch import Split, Watch, watch

__all__ = ["Finding", "Split", "Watch", "draw", "list_hooks", "trace", "watch"]
