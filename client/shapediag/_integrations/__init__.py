"""Notebooks and test runners."""
