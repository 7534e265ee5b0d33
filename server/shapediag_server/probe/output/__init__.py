"""Turns Python's and torch's objects into rows of the trace, and writes them."""
