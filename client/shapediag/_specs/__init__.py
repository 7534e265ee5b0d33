"""From a caller's arguments to a job's spec."""
