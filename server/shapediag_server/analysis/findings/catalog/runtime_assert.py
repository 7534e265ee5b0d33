from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism

KIND = Kind(
    "runtime_assert",
    (
        Mechanism("check", "Your `torch._check` is false at run time."),
        Mechanism("false_check", "Your `torch._check` is false already while tracing."),
        Mechanism(
            "operator_assumption", "An operator assumed it: no broadcasting, or a length that divides."
        ),
        Mechanism("cond_leak", "A check in one branch of `torch.cond` fires whichever branch runs."),
        Mechanism("export_guard", "An exported program was called outside its guards."),
        Mechanism("declared_range", "An exported program was called outside its `Dim`."),
        Mechanism("unrecorded", "No recorded check matches the assertion."),
    ),
)
