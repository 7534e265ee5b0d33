from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism

KIND = Kind(
    "wrong_result",
    description="""\
Compiled or exported code gives another result than eager mode for some call, and raises nothing. Only
[`check`](check.md) and `fix` find this, since `trace` compares no results. The finding names the smallest
sizes that were found to show it, the first value that goes wrong, and the stage that brings it.
""",
    example="""\
@torch.library.custom_op("example::first_rows", mutates_args=())
def first_rows(x: torch.Tensor) -> torch.Tensor:
    return x[:96].clone()


@first_rows.register_fake
def _(x):
    return torch.empty_like(x)


def mean(x):
    rows = first_rows(x)
    return rows.sum(0) / rows.shape[0]


torch.compile(mean, backend="aot_eager", dynamic=True)(torch.rand(8, 4))
""",
    fix="""\
-    return torch.empty_like(x)
+    return x.new_empty((torch.sym_min(x.shape[0], 96), *x.shape[1:]))
""",
    mechanisms=(
        Mechanism("fake_kernel", "Your operator's fake kernel gives other sizes than its real one returns."),
        Mechanism(
            "guard_filter",
            "Your `guard_filter_fn` drops a guard, so a graph serves a call that it does not fit.",
        ),
        Mechanism(
            "dynamo", "The graph that Dynamo traces, or a size that it works out, is wrong for this call."
        ),
        Mechanism("aot_autograd", 'It is right with `backend="eager"`, and wrong with `"aot_eager"`.'),
        Mechanism("inductor", 'It is right with `backend="aot_eager"`, and wrong with Inductor.'),
        Mechanism("backend", 'It is right with `backend="aot_eager"`, and wrong with your own backend.'),
        Mechanism("exporter", "The graph of `torch.export` is wrong for this call."),
        Mechanism("onnx", "The ONNX model is wrong, and the exported program, where there is one, is right."),
        Mechanism("aot_inductor", "The exported program is right, and AOTInductor's package is wrong."),
        Mechanism("unknown_stage", "Compiling it again in other ways did not show which stage brings it."),
    ),
)
