"""Rewrites of the code at a spot. None is taken to be right until a trial says so."""
