from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism

KIND = Kind(
    "unenforced_guard",
    description="""\
A graph holds only for some sizes, and nothing checks that when it runs, so another size can give a wrong
result with no error. The finding names the condition, its line, and a declared size that breaks it.
`sizes --try` answers "runs, unchecked" for such a call, and `sizes` marks the limits that nothing checks.

- **A `guard_filter_fn`** (a warning) leaves the guards that it keeps. All those on dynamic sizes have the
  type `SHAPE_ENV`, which `keep_tensor_guards_unsafe` drops. Inductor's code asserts constant and equal sizes.
- **`torch.onnx.export`** (an error) leaves only the file's constant dimensions. Where a guard contradicts a
  `Dim`, the exporter narrows the `Dim` and tries again, and the file holds no trace of that.
- **`ExportedProgram.module()`** (a warning) leaves constant sizes, equal sizes, bounds and runtime asserts, if it
  makes no guard function. That is so with `check_guards=False`, with no example inputs, and when a file on the
  stack has `torchao`, `executorch`, `modai` or `on_device_ai` in its path.
- **AOTInductor** (a warning) leaves the graph's runtime asserts. It checks constant sizes, equal sizes and
  bounds only if `AOTI_RUNTIME_CHECK_INPUTS=1` is set when the package runs. shapediag goes by that variable
  as it is when the package is built.

These are no finding:

- conditions that eager mode needs too, such as your own `torch._check`, and sizes outside what you declared;
- torch's rule that a dynamic size is not 0 or 1, and a backend's choice among kernels that are all right;
- in ONNX, an operator's shape rule, since ONNX's operators work out their sizes when they run;
- the stance `skip_guard_eval_unsafe`, which still checks tensors and dynamic sizes.

A library's branch that only a size of 1 would leave is a note, and so is the limit of 32-bit indexing.
""",
    example="""\
def scale(x):
    return x * 2 if x.shape[0] > 16 else x + 1


fast = torch.compile(
    scale, backend="eager", dynamic=True, options={"guard_filter_fn": torch.compiler.skip_all_guards_unsafe}
)
fast(torch.ones(64))
""",
    fix="""\
-    return x * 2 if x.shape[0] > 16 else x + 1
+    return torch.cond(x.shape[0] > 16, lambda: x * 2, lambda: x + 1)
""",
    mechanisms=(
        Mechanism("branch", "Your code branches on a size, and the graph keeps only the example's branch."),
        Mechanism("number", "Your code, an operator or the backend took a size as a plain number."),
        Mechanism("shape_rule", "An operator's shape rule branches on a size, as a slice's does on its end."),
        Mechanism("backend_choice", "Inductor generated code that is right only for some sizes."),
        Mechanism(
            "static",
            "No size is dynamic, and the tensors' guards are dropped, so torch never sees one change."
            " It is a warning if the code reads a size.",
        ),
        Mechanism("duck_sizing", "Two sizes were equal in the first call, and got one symbol. It is a note."),
        Mechanism(
            "same_tensor",
            "One tensor was the example of two inputs, so the export reads one in place of the other.",
        ),
        Mechanism(
            "derived_dim",
            "With deferred asserts, an export drops a bound on a derived `Dim` whose root no input has.",
        ),
        Mechanism(
            "float_assert", "With deferred asserts, an export drops a guard that is computed through floats."
        ),
    ),
)
