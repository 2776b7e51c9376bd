"""Seeing the graph: draw it, list its hooks, and trace a backward pass through it."""

from minigrad.explain.graph.drawing import draw
from minigrad.explain.graph.listing import list_hooks
from minigrad.explain.graph.tracing import trace

__all__ = ["draw", "list_hooks", "trace"]
