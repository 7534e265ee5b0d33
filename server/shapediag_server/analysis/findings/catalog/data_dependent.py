from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism, Pasted
from shapediag_server.analysis.findings.suggestions import Advice, Rewrite, Setting

_BOTH_OUTCOMES = Rewrite("traced_branch", None, when="if both outcomes can happen")

KIND = Kind(
    "data_dependent",
    description="""\
A decision needs a value that is known only at run time. The finding shows where the value was read, what is
known of it and from which lines, and the missing fact. A `torch._check` supplies that fact, at a cost: it
rejects inputs that eager mode accepts.
""",
    example="""\
@torch.compile(backend="eager", fullgraph=True)
def positive_sum(x):
    kept = x[x > 0]
    return kept.sum() if kept.shape[0] > 0 else x.new_zeros(())


positive_sum(torch.randn(6))
""",
    fix="""\
-    return kept.sum() if kept.shape[0] > 0 else x.new_zeros(())
+    return kept.sum()
""",
    mechanisms=(
        Mechanism("branch", "Your code or an operator needs to know a condition."),
        Mechanism("value", "Your code or an operator needs a plain int."),
        Mechanism(
            "packed_sizes",
            "Known numbers were put into a tensor and read back. The cause is the line that packed them.",
        ),
        Mechanism(
            "near_match",
            "The fact was checked, but before its operands were bounded, so torch does not recognise it.",
        ),
        Mechanism(
            "guessed",
            "`draft_export` took the answer from the example's data. It is a warning, and says whether the "
            "graph checks the guess.",
        ),
        Mechanism(
            "shortcut",
            "`guard_or_false` or `guard_or_true` dropped a case, and no check rules that case out. It is a "
            "warning in your code and a note in a library's. Those of torch and of fake kernels are not reported.",
        ),
        Mechanism(
            "declared_by_spec",
            "The value is a size that a `ShapesSpec` declares. torch treats it like data, and ignores its"
            " example; `assumptions=` supplies the fact.",
        ),
        Mechanism(
            "tensor_data",
            "The code branches on a tensor. As a graph break this is everyday Dynamo, and is not reported.",
        ),
        Mechanism(
            "tensor_as_size",
            "A tensor is given as a size, as `nn.LSTM` does with the batch size of a `PackedSequence`.",
            pasted=Pasted(
                titles=("a size is read from a tensor's data",),
                meaning="eager mode takes a 0-d tensor for the number in it, and tracing has no such number",
                words=("type must be tuple of ints,but got FakeTensor",),
                suggestions=(
                    Advice("take that size from a shape, or read it with .item() first"),
                    Advice("run it on the padded batch, and mask", when="for an RNN on a PackedSequence"),
                ),
            ),
        ),
        Mechanism(
            "guard_on_data",
            pasted=Pasted(
                titles=(
                    "torch cannot decide {expression} without the data",
                    "torch cannot decide a condition without the data",
                ),
                meaning="the condition uses a value known only at run time, such as that of item(), nonzero()"
                " or a mask",
                words=("Could not guard on",),
                suggestions=(
                    Rewrite(
                        "check",
                        None,
                        "...",
                        when="if the outcome is always the same",
                        cost="that rejects inputs that break it, even those that eager accepts",
                    ),
                    _BOTH_OUTCOMES,
                ),
            ),
        ),
        Mechanism(
            "integer_from_data",
            pasted=Pasted(
                titles=(
                    "a plain int is needed, but {expression} depends on data",
                    "a plain int is needed, but it depends on data",
                ),
                meaning="something like range(), a list index or int() needs the value itself, which tracing "
                "does not have",
                words=("Could not extract specialized integer",),
                suggestions=(
                    Advice(
                        "use tensor operations that take a symbolic size, such as torch.arange, narrow or "
                        "index_select"
                    ),
                ),
            ),
        ),
        Mechanism(
            "branch_on_tensor",
            pasted=Pasted(
                titles=("Python control flow depends on a tensor's value",),
                meaning="tracing knows a tensor's sizes but not its contents, so it cannot pick a branch",
                words=("Data-dependent branching",),
                suggestions=(_BOTH_OUTCOMES,),
            ),
        ),
        Mechanism(
            "value_from_tensor",
            pasted=Pasted(
                titles=(
                    "{operator} reads a tensor's value while tracing",
                    "a tensor's value is read while tracing",
                ),
                meaning="item(), tolist() and their like need data, which tracing does not have",
                words=("Unsupported Tensor.item() call",),
                suggestions=(
                    Setting("torch._dynamo.config.capture_scalar_outputs", "True"),
                    Advice("keep the value in a tensor"),
                ),
            ),
        ),
        Mechanism(
            "output_shape_from_data",
            pasted=Pasted(
                titles=(
                    "the shape that {operator} returns depends on data",
                    "the shape of an operator's result depends on data",
                ),
                meaning="operators like nonzero(), unique() and boolean indexing return a size that only the "
                "data decides",
                words=("Dynamic shape operator",),
                suggestions=(
                    Setting("torch._dynamo.config.capture_dynamic_output_shape_ops", "True"),
                    Advice("keep the shape fixed with torch.where or torch.nonzero_static"),
                ),
            ),
        ),
    ),
)
