"""Reads frames, exceptions, objects and source files, and runs none of the user's code."""
