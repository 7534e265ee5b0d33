from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism

KIND = Kind(
    "division_by_zero",
    (
        Mechanism(
            "replacement",
            "A line forced two sizes to be equal, or one to be 0. `torch.cond` traces the branch that would not run.",
        ),
        Mechanism(
            "equal_sizes",
            "Two sizes were equal in this call, so they share a symbol and their difference is 0.",
        ),
        Mechanism("zero_size", "The divisor is 0 for these inputs."),
        Mechanism("fake_kernel", "A fake kernel divides where the real kernel does not."),
        Mechanism("cond_leak", "A `torch._check` in one branch of `torch.cond` holds in the other too."),
        Mechanism(
            "unrecorded", "Compiled code divided by a size that was a plain number, so no ShapeEnv saw it."
        ),
    ),
)
