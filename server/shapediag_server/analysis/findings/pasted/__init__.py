"""Diagnoses of error text and logs that come with no trace."""
