"""From the model to diagnoses: what went wrong, on which line, on what evidence, and what to change."""
