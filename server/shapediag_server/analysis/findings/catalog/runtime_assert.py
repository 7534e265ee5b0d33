from shapediag_server.analysis.findings.catalog.entries import FAILED_COMPILE, Kind, Mechanism, Pasted
from shapediag_server.analysis.findings.suggestions import Advice

KIND = Kind(
    "runtime_assert",
    description="""\
An assertion that tracing deferred failed when the graph ran. The finding gives the line that added it, and
the real values where the graph still held them.
""",
    example="""\
@torch.compile(backend="aot_eager", fullgraph=True)
def top(x):
    kept = x[x > 0]
    torch._check(kept.shape[0] >= 2)
    return kept.sum()


top(torch.tensor([1.0, -1.0, -2.0]))
""",
    fix="""\
-    torch._check(kept.shape[0] >= 2)
+    torch._check(kept.shape[0] >= 0)
""",
    mechanisms=(
        Mechanism("check", "Your `torch._check` is false at run time."),
        Mechanism("false_check", "Your `torch._check` is false already while tracing."),
        Mechanism(
            "operator_assumption", "An operator assumed it: no broadcasting, or a length that divides."
        ),
        Mechanism("cond_leak", "A check in one branch of `torch.cond` fires whichever branch runs."),
        Mechanism("export_guard", "An exported program was called outside its guards."),
        Mechanism(
            "export_example",
            "It was called outside what its example fixed: a size of 0 or 1, or one tensor for two inputs.",
        ),
        Mechanism("undeclared", "It was called with another value for a size that its export left static."),
        Mechanism("declared_range", "An exported program was called outside its `Dim`."),
        Mechanism(
            "loaded_program", "A program that was exported elsewhere refuses a call. The cause is that call."
        ),
        Mechanism("unrecorded", "No recorded check matches the assertion."),
        Mechanism(
            "deferred_assert",
            pasted=Pasted(
                titles=(
                    "{expression} was taken to hold while compiling, but is false for this input",
                    "a deferred check failed",
                ),
                meaning="torch compiled on an assumption about a run-time value, and checks it when the"
                " graph runs",
                words=("Runtime assertion failed", "RuntimeError: u0 >= 2"),
                reads=("the value was {value}", "the asserted range is {range}"),
                probable="the assumption is a torch._check, or one that an operator made for you, such as "
                "that two run-time sizes are equal and do not broadcast",
                suggestions=(
                    Advice("loosen the check or handle the case", when="if this input is valid"),
                    Advice("correct the input"),
                ),
            ),
        ),
        Mechanism(
            "input_guard",
            pasted=Pasted(
                titles=(
                    "the exported program requires {expression}, and this input breaks it",
                    "the exported program requires {source} to be {expected}, but it is {value}",
                    "an input is outside the sizes that the program was exported for",
                ),
                meaning="an exported program checks its inputs against what held when it was exported, and "
                "cannot recompile",
                words=("Guard failed: x.size()[0] <= 8", "Expected input at"),
                suggestions=(
                    Advice("export again with a Dim that covers this size"),
                    Advice("pad the input", when="if a larger size is covered"),
                ),
            ),
        ),
        Mechanism(
            "input_rank",
            pasted=Pasted(
                titles=("a tensor has another number of dimensions than the program was exported for",),
                meaning="export fixes the number of dimensions of each tensor, and no Dim makes it dynamic",
                words=("Tensor rank is immutable",),
                suggestions=(
                    Advice("give the input as many dimensions as the example had, with unsqueeze or reshape"),
                    Advice("export again with an example that has this many dimensions"),
                ),
            ),
        ),
        FAILED_COMPILE,
    ),
)
