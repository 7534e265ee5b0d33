from shapediag_server.analysis.findings.catalog.entries import TRY_STATIC, Kind, Mechanism, Pasted
from shapediag_server.analysis.findings.suggestions import Advice

_STATIC = Advice(
    "keep the dimension static with torch._dynamo.mark_static(x, dim), or Dim.STATIC in an export",
    cost="that takes one compile for each size",
)
_REPORT = Advice("try a current torch, and report it there if it remains")
_EXPORT_STATIC = Advice("export with that dimension static", cost="that takes one export for each size")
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
                        "specializes the size",
                        when="if that code is yours",
                    ),
                    _STATIC,
                ),
            ),
        ),
        Mechanism(
            "number_as_saved_input",
            pasted=Pasted(
                titles=("a graph that takes a {type} as an input cannot be serialized",),
                meaning="the graph has a symbolic number among its inputs, and this torch's serializer has no "
                "form for one",
                words=("SymInt graph input is not implemented yet",),
                suggestions=(
                    Advice("upgrade torch: 2.8 serializes it", when="for a SymInt"),
                    Advice("give the graph a constant or a tensor in place of that number"),
                ),
            ),
        ),
        Mechanism(
            "nested_int",
            pasted=Pasted(
                titles=("the ragged size of a nested tensor is used as an ordinary symbolic size",),
                meaning="a ragged size, such as j1, is a SymInt with no sympy expression behind it and almost no "
                "arithmetic",
                words=("'NestedIntNode' object has no attribute 'expr'",),
                probable="a jagged nested tensor was made inside the compiled code, or reached it other than as an"
                " input",
                suggestions=(
                    Advice(
                        "make the nested tensor outside the compiled function, and pass it as an argument"
                    ),
                    Advice("compile only the work on x.values() and x.offsets()"),
                ),
            ),
        ),
        Mechanism(
            "aliased_inputs",
            pasted=Pasted(
                titles=("inputs that share memory are mutated, and have dynamic sizes",),
                meaning="torch can compile a mutation of overlapping inputs only with static sizes",
                words=("one of these inputs is being compiled with dynamic shapes",),
                suggestions=(
                    Advice("pass the base tensor once, and take its views inside the compiled function"),
                    _STATIC,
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
                    "a value of type {type} was asked for .{attribute}, which it does not have",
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
                suggestions=(_REPORT, _STATIC),
            ),
        ),
        Mechanism(
            "failed_in_size_code",
            pasted=Pasted(
                titles=("the code that handles symbolic sizes failed",),
                meaning="the message is not known, but the traceback ends in sympy or where torch reasons about sizes",
                probable="a bug of torch or of a backend, on an expression that this code does not expect",
                suggestions=(*TRY_STATIC, _REPORT),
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
                suggestions=(*TRY_STATIC, _REPORT),
            ),
        ),
        Mechanism(
            "bounds_not_computed",
            pasted=Pasted(
                titles=("torch could not work out the bounds of a {operator} on sizes",),
                meaning="this is a line of the log, and torch often catches the error and compiles without those "
                "bounds",
                words=("failed while executing pow_by_natural",),
                suggestions=(
                    Advice("ignore it", when="if the program went on"),
                    _REPORT,
                ),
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
                suggestions=TRY_STATIC,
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
            "size_node_refused",
            pasted=Pasted(
                titles=("a converter or a backend has no translation for {operator}",),
                meaning="a graph has such nodes to read, compute or check a symbolic size or number",
                words=("Missing out variants: {'aten::sym_size'}",),
                suggestions=(
                    Advice("try a current release of that tool"),
                    Advice(
                        "export with static sizes, and without item() or masks",
                        cost="that takes one export for each size",
                    ),
                ),
            ),
        ),
        Mechanism(
            "converter_needs_static",
            pasted=Pasted(
                titles=("a converter needs a size that the graph does not give as a constant",),
                meaning="a tool that translates the graph, such as to ONNX or Core ML, handles this step only for"
                " known sizes",
                words=("input size not accessible",),
                suggestions=(
                    _EXPORT_STATIC,
                    Advice("write the step with other operators"),
                ),
            ),
        ),
        Mechanism(
            "unbounded_size",
            pasted=Pasted(
                titles=("a size has no bound, and the compiler or the backend needs one",),
                meaning="the range of a symbolic size ends at infinity unless a declaration or a check limits it",
                words=("has no max bound for dim",),
                suggestions=(
                    Advice("give min= and max= to its Dim or mark_dynamic"),
                    Advice("bound it with torch._check(n <= limit)", when="if it depends on data"),
                ),
            ),
        ),
        Mechanism(
            "dynamic_refused",
            pasted=Pasted(
                titles=("the message says that dynamic sizes are not supported here",),
                meaning="the message is not known, and only its words about dynamic or static sizes were read",
                words=("... does not support dynamic shapes",),
                suggestions=TRY_STATIC,
            ),
        ),
        Mechanism(
            "sympy_failed",
            pasted=Pasted(
                titles=("code that computes with symbolic sizes failed on an expression",),
                meaning="inside the compiler sizes are sympy expressions, and the message is sympy's or is about "
                "its objects",
                words=("BooleanAtom not allowed in this context",),
                suggestions=(
                    *TRY_STATIC,
                    _REPORT,
                ),
            ),
        ),
        Mechanism(
            "kernel_with_size",
            pasted=Pasted(
                titles=("a generated kernel that takes a dynamic size does not build",),
                meaning="ks0, ks1 and so on are Inductor's names for symbolic sizes; the text does not show that "
                "they are at fault",
                words=("CompilationError ... ks0",),
                suggestions=(
                    *TRY_STATIC,
                    _REPORT,
                ),
            ),
        ),
        Mechanism(
            "symbolic_terms",
            pasted=Pasted(
                titles=("code failed while it handled a symbolic size",),
                meaning="the message is not known, but it names a symbol, or torch's machinery for symbolic sizes",
                words=("AssertionError: (s0, 128)",),
                suggestions=TRY_STATIC,
            ),
        ),
        Mechanism(
            "no_matching_overload",
            pasted=Pasted(
                titles=("an operator's arguments match none of its overloads",),
                meaning="torch tried each schema of the operator, and none accepts these arguments",
                words=("failed to match any schema",),
                probable="a symbolic size was passed where the schemas say int",
                suggestions=TRY_STATIC,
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
