"""Sizes to pad requests to."""
