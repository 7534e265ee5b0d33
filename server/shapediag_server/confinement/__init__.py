"""Runs a command so that the kernel keeps it from the user's files, the network and other processes.

It guards against accidents, not against a hostile program. Only the standard library is used, since every
experiment pays for these imports.
"""
