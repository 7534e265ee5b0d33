"""The parts that the table of operators is built from: values, notation, bounds and z3 terms."""
