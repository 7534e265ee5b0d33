"""What happened in a run, read from its trace. Nothing here has prose, or knows of a report."""
