from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism, Pasted
from shapediag_server.analysis.findings.catalog.specializing import SPECIALIZATIONS

KIND = Kind(
    "specialization",
    description="""\
A symbol was specialized to a constant. It is a warning if you asked for that dimension by name or if it did vary,
and otherwise a note. Sizes that were specialized as a consequence, and the recompiles that followed, are part of
the same finding.
""",
    example="""\
@torch.compile(backend="eager", dynamic=True)
def total(x):
    return sum(x[row] for row in range(x.shape[0]))


for rows in (3, 4, 5):
    total(torch.ones(rows, 8))
""",
    fix="""\
-    return sum(x[row] for row in range(x.shape[0]))
+    return x.sum(0)
""",
    mechanisms=(
        *SPECIALIZATIONS,
        Mechanism("duck_sizing", "The size happened to equal one that is specialized."),
        Mechanism(
            "logged_pin",
            pasted=Pasted(
                titles=(
                    "{symbol} was specialized to {value}",
                    "{source} was specialized to {value}",
                    "a size was specialized",
                ),
                meaning="the graph is valid only for that value, so any other value compiles again",
                words=("eval Eq(s0, 128) [guard added]",),
            ),
        ),
    ),
)
