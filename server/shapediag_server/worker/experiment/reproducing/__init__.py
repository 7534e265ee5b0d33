"""The worker's side of `repro`: one call as a list of operations, and runs of the scripts made from it."""
