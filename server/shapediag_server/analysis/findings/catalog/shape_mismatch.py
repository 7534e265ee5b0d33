from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism

KIND = Kind(
    "shape_mismatch",
    (
        Mechanism("operands", "Two operands' sizes disagree."),
        Mechanism("fake_kernel", "A fake kernel disagrees with the real one."),
        Mechanism("assertion", "Your own `assert` or `raise` rejects the sizes."),
    ),
)
