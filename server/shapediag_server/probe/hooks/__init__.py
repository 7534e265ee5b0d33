"""Calls observers around torch's functions. It knows nothing of what they record."""
