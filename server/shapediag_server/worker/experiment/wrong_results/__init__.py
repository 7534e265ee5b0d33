"""Finds the stage and the line at which a compiled call first departs from eager mode."""
