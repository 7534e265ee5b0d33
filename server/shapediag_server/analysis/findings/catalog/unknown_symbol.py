from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism

KIND = Kind(
    "unknown_symbol",
    (
        Mechanism("stale_symbol", "A size or a fake tensor was kept from one compile and used in another."),
        Mechanism(
            "not_an_input", "A backend made a symbol for something that is no input, and guarded on it."
        ),
        Mechanism("guard_on_data", "Guards were requested over a size that depends on data."),
        Mechanism(
            "unbound_data", "An operator or a fake kernel read a value that its result does not give back."
        ),
        Mechanism("composite_size", "A graph receives only `a*b` or `a + b`, and cannot recover `a`."),
        Mechanism(
            "scalar_input", "torch's bug: `.item()` of a 0-d input has a symbol that the graph never binds."
        ),
        Mechanism(
            "unbound_in_generated_code",
            "Inductor's code reads a symbol that it never defines, whether or not that code ran.",
        ),
        Mechanism("unbound", "A graph needs a symbol, and the trace does not show what kept it out."),
        Mechanism("unrecorded", "The symbol was born before recording began."),
    ),
)
