"""Tries other source in a paused process, without running the program's set-up again."""
