"""Edits that need no knowledge of the kind of finding: other arguments, and other ways to write each line."""
