from shapediag_server.analysis.findings.catalog.entries import FAILED_COMPILE, Kind, Mechanism, Pasted
from shapediag_server.analysis.findings.catalog.specializing import SPECIALIZATIONS
from shapediag_server.analysis.findings.suggestions import Advice

KIND = Kind(
    "constraint_violation",
    description="""\
A guard contradicts `mark_dynamic` or a `Dim`. The finding shows that mark or `Dim`, every equality that leads
to the guard, and a replacement that would hold if there is one. Each line that rejects further sizes is a
separate finding, and guards that torch merely could not prove come last. A long guard is written in the variables
of its line; `shapediag why` has its whole formula.
""",
    example="""\
class Pairs(torch.nn.Module):
    def forward(self, x):
        return x.reshape(x.shape[0] // 2, 2)


length = torch.export.Dim("length", min=4, max=64)
torch.export.export(Pairs(), (torch.ones(8),), dynamic_shapes=({0: length},))
""",
    fix="""\
-length = torch.export.Dim("length", min=4, max=64)
+length = 2 * torch.export.Dim("length_2", min=2, max=32)
""",
    mechanisms=(
        Mechanism("guard", "Some declared sizes fail a guard."),
        Mechanism(
            "unproved",
            "torch cannot prove a guard, and the solver finds no declared size that fails it. A note says"
            " whether the solver proved the guard or could not decide. If a size in it was computed through floats,"
            " that line is the cause.",
        ),
        Mechanism("equality", "Dimensions that were declared independent must be related."),
        Mechanism("shortcut", "The example takes a branch that is only for particular sizes."),
        Mechanism("example", "The example inputs contradict the mark or `Dim`."),
        Mechanism("zero_one", "The example has size 0 or 1 there."),
        Mechanism("unrecorded", "No recorded guard explains it."),
        *SPECIALIZATIONS,
        Mechanism(
            "constraints_violated",
            pasted=Pasted(
                titles=(
                    "the code does not work for every size declared for {names}",
                    "the code does not work for every size that was declared",
                ),
                meaning="tracing met a condition that only some of the declared sizes satisfy",
                words=("Constraints violated",),
                suggestions=(
                    Advice(
                        "use Dim.AUTO or maybe_mark_dynamic",
                        when="to let torch narrow the sizes instead of failing",
                    ),
                ),
            ),
        ),
        Mechanism(
            "declaration_conflict",
            pasted=Pasted(
                titles=(
                    "the example size {value} is outside its declared range {range}",
                    "a size contradicts its declaration",
                ),
                meaning="the sizes of the example inputs must themselves satisfy what is declared dynamic",
                words=("6 not in range [8, 20]",),
                suggestions=(
                    Advice(
                        "change the example input or the declaration; a dynamic size needs an example of at "
                        "least 2"
                    ),
                ),
            ),
        ),
        Mechanism(
            "malformed_declaration",
            "`dynamic_shapes` does not have the structure of the inputs, or holds a `Dim` that cannot be.",
            pasted=Pasted(
                titles=(
                    "dynamic_shapes names {given}, but the arguments are {expected}",
                    "torch refuses the declaration of dynamic sizes as it is written",
                ),
                meaning="torch checks the declaration before it traces, so the model's code is not the cause",
                words=("Detected mismatch between the structure of `inputs` and `dynamic_shapes`",),
                suggestions=(
                    Advice(
                        "give dynamic_shapes one entry for each argument that is passed, nested as that argument"
                        " is, with None for what is static; torch.export.ShapesCollection builds it for you",
                        when="if it does not fit the inputs",
                    ),
                ),
            ),
        ),
        Mechanism(
            "optimization_profile",
            pasted=Pasted(
                titles=("TensorRT's optimization profile is missing, or does not fit the network",),
                meaning="TensorRT needs a smallest, a usual and a largest shape for each dynamic input, all valid"
                " for the model",
                words=("no optimization profile has been defined",),
                suggestions=(
                    Advice(
                        "give each dynamic input shapes with min <= opt <= max, on each of which the model runs"
                    ),
                ),
            ),
        ),
        FAILED_COMPILE,
    ),
)
