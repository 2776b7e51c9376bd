"""Faster ways to the same numbers. Nothing here is needed to understand an operation."""
