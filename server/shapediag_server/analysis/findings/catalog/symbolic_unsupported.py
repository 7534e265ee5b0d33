from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism, Pasted
from shapediag_server.analysis.findings.suggestions import Advice, Option

_STATIC = Advice(
    "keep the dimension static with torch._dynamo.mark_static(x, dim)",
    cost="that takes one compile for each size",
)
_TRY_STATIC = Option("torch.compile", "dynamic", "False", cost="if it still fails, shapes are not the cause")
_UPGRADE = Advice("try a current torch: this wording is from 2022 or 2023")

KIND = Kind(
    "symbolic_unsupported",
    description="""\
An operator or a Python construct needs a concrete size. The finding says where the size came from, and
when the gap is torch's.
""",
    example="""\
class Scaled(torch.nn.Module):
    def forward(self, x):
        return x * {4: 0.5}.get(x.shape[0], 1.0)


torch.export.export(Scaled(), (torch.ones(4),), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
""",
    fix="""\
-        return x * {4: 0.5}.get(x.shape[0], 1.0)
+        return x * x.shape[0] ** -0.5
""",
    mechanisms=(
        Mechanism("operator", "An operator has no shape rule for symbolic sizes."),
        Mechanism("hash", "A symbolic size was hashed."),
        Mechanism(
            "inside_inductor", "Inductor's own code treats a symbolic size or stride as a plain number."
        ),
        Mechanism("python", "Other Python code needs a plain number."),
        Mechanism(
            "dynamic_only", "A line fails with dynamic sizes, and works in eager mode and with static ones."
        ),
        Mechanism(
            "concrete_sizes",
            pasted=Pasted(
                titles=(
                    "an operator asks for {method}() of a tensor whose sizes are symbolic",
                    "an operator needs concrete sizes",
                ),
                meaning="this part of torch's C++, or of an extension, handles only plain integers as sizes",
                words=("Cannot call sizes() on tensor with symbolic sizes", "only concrete integers"),
                suggestions=(
                    Advice(
                        "write the step with other operators; out= variants and operators under vmap often "
                        "fail so"
                    ),
                    _STATIC,
                ),
            ),
        ),
        Mechanism(
            "unhashable_size",
            pasted=Pasted(
                titles=(
                    "a symbolic size is used as a dict key, a set member or a cached function's argument",
                ),
                meaning="a symbolic size has no single value, so it cannot be hashed",
                words=("unhashable type: non-nested SymInt",),
                suggestions=(
                    Advice("skip the lookup while tracing: if not torch.compiler.is_compiling()"),
                    _STATIC,
                ),
            ),
        ),
        Mechanism(
            "size_is_not_int",
            pasted=Pasted(
                titles=(
                    "a {type} reached code that accepts only a plain number",
                    "code that needs a plain number got a size",
                ),
                meaning="while tracing, a dynamic size is a torch.SymInt, which is not an int",
                words=("must be int, not SymInt",),
                suggestions=(
                    Advice(
                        "accept torch.SymInt there (SymInt in an operator's schema); int(size) works, but "
                        "specializes the size"
                    ),
                ),
            ),
        ),
        Mechanism(
            "float_as_size",
            pasted=Pasted(
                titles=("a float was given as a size",),
                meaning="a size must be an int, and `/` or a float factor makes a float of it",
                words=("must be tuple of SymInts, but found element of type float",),
                suggestions=(Advice("compute the size with // or torch.sym_int"),),
            ),
        ),
        Mechanism(
            "size_as_tensor",
            pasted=Pasted(
                titles=(
                    "a {type} was asked for .{attribute}, which it does not have",
                    "a size was treated as a tensor",
                ),
                meaning="a symbolic number reached code that was written for tensors or for plain numbers",
                words=("'SymInt' object has no attribute",),
                probable="a backend or a pass takes every graph input for a tensor, but dynamic sizes are "
                "inputs too",
                suggestions=(
                    Advice("test isinstance(value, torch.Tensor)", when="in your own backend"),
                    Advice("upgrade", when="if the frame is torch's"),
                ),
            ),
        ),
        Mechanism(
            "size_as_graph_output",
            pasted=Pasted(
                titles=("Inductor rejected one of the graph's outputs",),
                meaning="early Inductor accepted only tensors as the outputs of a graph",
                words=("AssertionError: [TensorBox(",),
                probable="a size saved for the backward pass is among the outputs",
                suggestions=(_UPGRADE,),
            ),
        ),
        Mechanism(
            "size_arithmetic_lowering",
            pasted=Pasted(
                titles=("Inductor could not lower {operator} on sizes",),
                meaning="an arithmetic function was called with none of its arguments",
                words=("sub expected 2 arguments",),
                probable="arithmetic on sizes had no lowering, and took the fallback meant for tensors",
                suggestions=(_UPGRADE,),
            ),
        ),
        Mechanism(
            "lowering_needs_int",
            pasted=Pasted(
                titles=(
                    "compiler code needs a plain number, but got {expression}",
                    "compiler code got a symbolic expression",
                ),
                meaning="inside the compiler sizes are sympy expressions, and this code expected a Python number",
                words=("Argument of Integer",),
                probable="one operator's lowering does not support dynamic sizes, which is torch's bug",
                suggestions=(Advice("try a current torch, and report it there if it remains"), _STATIC),
            ),
        ),
        Mechanism(
            "failed_in_size_code",
            pasted=Pasted(
                titles=("torch failed inside its own code for symbolic sizes",),
                meaning="the message is not known, but the traceback ends where torch reasons about sizes",
                probable="torch's bug, on an expression that this code does not expect",
                suggestions=(_TRY_STATIC, Advice("try a current torch, and report it there if it remains")),
            ),
        ),
        Mechanism(
            "range_analysis",
            pasted=Pasted(
                titles=(
                    "torch worked out the empty range {range} for a symbolic expression",
                    "torch could not work out the range of a symbolic expression",
                ),
                meaning="torch keeps a lower and an upper bound for each expression on sizes, and these conflict",
                words=("Invalid ranges [0:-1]",),
                probable="inside Inductor it is torch's bug; while tracing, two checks or a check and a Dim"
                " may contradict each other",
                suggestions=(_TRY_STATIC, Advice("try a current torch, and report it there if it remains")),
            ),
        ),
        Mechanism(
            "symbolic_reasoning",
            pasted=Pasted(
                titles=("torch cannot handle an expression on symbolic sizes",),
                meaning="the code that simplifies, bounds or prints such expressions does not cover this one",
                words=("constraining non-Symbols NYI",),
                suggestions=(Advice("compute the size with integer +, -, * and // alone"), _STATIC),
            ),
        ),
        Mechanism(
            "ragged_dimension",
            pasted=Pasted(
                titles=("an operator does not support this use of a nested tensor",),
                meaning="a ragged size has no single value, so some operators refuse it, in eager mode too",
                words=("not supported for NestedTensor on ragged dim",),
                suggestions=(
                    Advice("apply it to x.values(), or to the result of torch.nested.to_padded_tensor"),
                ),
            ),
        ),
        Mechanism(
            "compiler_met_symbol",
            pasted=Pasted(
                titles=("a part of the compiler cannot handle a symbolic size",),
                meaning="the compiler itself failed, and its message is about sizes",
                words=("CantSplit",),
                suggestions=(_TRY_STATIC,),
            ),
        ),
        Mechanism(
            "branch_strides",
            "`torch.cond` cannot write the strides of its result in terms of its sizes.",
            pasted=Pasted(
                titles=("torch.cond cannot write the strides of its result in terms of its sizes",),
                meaning="to merge the branches' results, torch needs each stride to be a plain product of sizes",
                words=("not a simple accumulative multiplication of sizes",),
                suggestions=(
                    Advice("call .contiguous() on each result", when="if a branch returns a slice"),
                    Advice("compute both results, and choose with torch.where", cost="both branches run"),
                ),
            ),
        ),
        Mechanism(
            "size_arithmetic_export",
            pasted=Pasted(
                titles=("the ONNX exporter cannot translate {operator} on a dynamic size",),
                meaning="arithmetic on a dynamic size is a node of the graph, and needs a translation of its own",
                words=("No ONNX function found for <built-in function trunc>",),
                suggestions=(Advice("compute the size with integer +, -, * and // alone"),),
            ),
        ),
        Mechanism(
            "no_matching_overload",
            pasted=Pasted(
                titles=("an operator's arguments match none of its overloads",),
                meaning="torch tried each schema of the operator, and none accepts these arguments",
                words=("failed to match any schema",),
                probable="a symbolic size was passed where the schemas say int",
                suggestions=(_TRY_STATIC,),
            ),
        ),
        Mechanism(
            "no_symbolic_kernel",
            pasted=Pasted(
                titles=(
                    "{operator} has no shape rule for symbolic sizes",
                    "an operator has no shape rule for symbolic sizes",
                ),
                meaning="tracing needs a fake (meta) kernel that computes the sizes of the result",
                words=("couldn't find symbolic meta function",),
                suggestions=(
                    Advice("give the operator a fake kernel with torch.library.register_fake"),
                    Advice("upgrade torch"),
                ),
            ),
        ),
    ),
)
