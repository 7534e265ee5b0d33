from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism

KIND = Kind(
    "symbolic_unsupported",
    (
        Mechanism("operator", "An operator has no shape rule for symbolic sizes."),
        Mechanism("hash", "A symbolic size was hashed."),
        Mechanism("python", "Other Python code needs a plain number."),
    ),
)
