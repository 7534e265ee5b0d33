"""`cover`: the warm-up calls after which no request in a range recompiles."""
