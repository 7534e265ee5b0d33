from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism

KIND = Kind(
    "recompile",
    (
        Mechanism("branch", "A guard of your code failed. The cause is the line that added it."),
        Mechanism("operator", "A guard of an operator's shape rule failed. The cause is its line."),
        Mechanism(
            "backend",
            "A guard of [Inductor](cuda.md) or another backend failed. The cause is the line that it was for.",
        ),
        Mechanism(
            "other_size_guard", "A declared range failed, or a guard whose origin the trace does not hold."
        ),
        Mechanism(
            "zero_one", "torch takes a dynamic size to be at least 2. The cause is the call with 0 or 1."
        ),
        Mechanism("duck_sizing", "Two sizes were equal in the first call, which is the cause."),
        Mechanism("strides", "The call passed another layout."),
        Mechanism("static_size", "The call passed another size, under `dynamic=False` or `mark_static`."),
        Mechanism(
            "int_attribute", "An int attribute or global changed. The cause is the line that reads it."
        ),
        Mechanism("int_argument", "An int argument changed. The cause is the line that reads it."),
        Mechanism(
            "other_guard", "A guard that is not on sizes failed. The cause is the line that reads the value."
        ),
        Mechanism(
            "automatic_dynamic", "The one recompile by which torch makes a size dynamic. It is a note."
        ),
        Mechanism(
            "forbidden", "Recompiling was forbidden, and the trace does not hold the guard that failed."
        ),
    ),
)
