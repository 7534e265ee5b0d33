from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism

KIND = Kind(
    "graph_break",
    description="""\
A symbolic size broke the graph, at a line that Dynamo can trace when the size is static. It is a warning, one
for each line, and an error where no break is allowed. Recompiles on the break's result belong to it. Breaks
that static sizes have too, such as `print` or a branch on a tensor, are not reported.
""",
    example="""\
import math


@torch.compile(backend="eager", dynamic=True)
def scale(x):
    return x / math.isqrt(x.shape[0])


scale(torch.ones(9))
""",
    fix="""\
-    return x / math.isqrt(x.shape[0])
+    return x / math.floor(x.shape[0] ** 0.5)
""",
    mechanisms=(
        Mechanism(
            "call", "A function that Dynamo works out for constants, such as `math.gcd` or `str`, got a size."
        ),
        Mechanism("ordering", "`sorted`, or `min` or `max` with a key, compared sizes."),
        Mechanism("unsupported", "An operator or other code raised an error on a symbolic size."),
    ),
)
