"""Runs a target again with edits, and compares it with the unedited program in eager mode."""
