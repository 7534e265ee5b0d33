"""Reads changes from patches and from git, and writes them to files."""
