from shapediag_server.analysis.findings.catalog.entries import FAILED_COMPILE, Kind, Mechanism, Pasted
from shapediag_server.analysis.findings.suggestions import Rewrite

_POSITIVE = Rewrite("positive_divisor", None, "divisor")

KIND = Kind(
    "division_by_zero",
    description="""\
The divisor of `%`, `//` or `/` on sizes is, or became, zero. The finding gives the divisor as you wrote it,
and each step that made it zero.
""",
    example="""\
@torch.compile(backend="eager", dynamic=True, fullgraph=True)
def spread(x, marks):
    gaps = marks.shape[0] // 4
    return x * (x.shape[0] // gaps)


spread(torch.ones(8), torch.ones(3))
""",
    fix="""\
-    gaps = marks.shape[0] // 4
+    gaps = torch.sym_max(marks.shape[0] // 4, 1)
""",
    mechanisms=(
        Mechanism(
            "replacement",
            "A line forced two sizes to be equal, or one to be 0. `torch.cond` traces the branch that "
            "would not run.",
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
        Mechanism(
            "symbolic_modulo",
            pasted=Pasted(
                titles=("the divisor is 0 in {expression}", "the divisor of a modulo on sizes is 0"),
                meaning="symbolic arithmetic was asked for a remainder by zero",
                words=("Modulo by zero",),
                probable="the divisor became 0 when torch learnt that two sizes are equal or that one is "
                "0; torch.cond traces both branches, so eager may work",
                suggestions=(_POSITIVE,),
            ),
        ),
        Mechanism(
            "integer_division",
            pasted=Pasted(
                titles=("the divisor is 0 in {expression}", "a division on sizes has the divisor 0"),
                meaning="a divisor was 0; torch reports a division of sizes in the same words as Python does "
                "any other",
                words=("integer modulo by zero",),
                probable="the divisor is a size, or a quotient or difference of sizes, that is 0 for this "
                "input",
                suggestions=(_POSITIVE,),
            ),
        ),
        FAILED_COMPILE,
    ),
)
