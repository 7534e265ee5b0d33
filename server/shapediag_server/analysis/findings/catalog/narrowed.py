from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism
from shapediag_server.analysis.findings.catalog.specializing import CONVERSIONS

KIND = Kind(
    "narrowed",
    description="""\
An export succeeded, and its program refuses sizes that you declared. The finding names the line whose guard
refuses them, and one such call. Sizes that your code or an operator would refuse in eager mode too are
[no finding](exports.md#what-counts-as-narrowed).
""",
    example="""\
class Grid(torch.nn.Module):
    def forward(self, x):
        coarse = x[::16]
        return coarse + torch.arange(int(coarse.shape[0]))


torch.export.export(Grid(), (torch.ones(64),), dynamic_shapes=({0: torch.export.Dim.DYNAMIC(min=32)},))
""",
    fix="""\
-        return coarse + torch.arange(int(coarse.shape[0]))
+        return coarse + torch.arange(coarse.shape[0])
""",
    mechanisms=(
        Mechanism(
            "branch", "Your code branches on a size, and export keeps only the branch that the example takes."
        ),
        Mechanism("shape_rule", "An operator's shape rule does so."),
        Mechanism(
            "equality",
            "An operator tied the sizes of two inputs. Eager mode mostly needs that too, so it is a note.",
        ),
        Mechanism("zero_one", "The example of a `Dim.AUTO` is 0 or 1, which torch makes a constant."),
        *CONVERSIONS,
    ),
)
