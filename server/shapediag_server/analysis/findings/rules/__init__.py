"""A rule is a module with a function `rule(program)` that yields diagnoses. `registry` lists them."""
