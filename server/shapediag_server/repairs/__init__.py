"""Turns suggestions into edits, and searches by trials for those that repair a program."""
