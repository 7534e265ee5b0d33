"""The sizes that compiled graphs accept: in general, for one call, and as assertions."""
