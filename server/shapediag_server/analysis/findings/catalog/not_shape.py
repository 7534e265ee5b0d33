from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism

KIND = Kind(
    "not_shape",
    (
        Mechanism("other", "An error that involves no symbolic size."),
        Mechanism("out_of_memory", "Memory ran out."),
        Mechanism(
            "unexplained",
            "An unknown error inside a compile that has symbols. Nothing recorded ties it to them, which is no proof.",
        ),
    ),
)
