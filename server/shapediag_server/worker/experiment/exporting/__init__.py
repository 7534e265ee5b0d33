"""The side of `export` that runs beside the user's model."""
