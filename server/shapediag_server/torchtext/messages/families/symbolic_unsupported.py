"""An operator or a Python construct needs a concrete size."""

from shapediag_server.torchtext.messages.families.family import SYMBOLIC_TYPE, Family, Needs, Wording

KIND = "symbolic_unsupported"
_STATIC = "or keep the dimension static with torch._dynamo.mark_static(x, dim), at one compile for each size"
_UPGRADE = "try a current torch: this wording is from 2022 or 2023"

FAMILIES = (
    Family(
        "concrete_sizes",
        KIND,
        (
            "an operator asks for {method}() of a tensor whose sizes are symbolic",
            "an operator needs concrete sizes",
        ),
        "this part of torch's C++, or of an extension, handles only plain integers as sizes",
        (
            Wording(
                r"Cannot call (?P<method>\w{1,40})(?:\(\))? on (?:a )?tensor with symbolic (?:sizes|shapes)"
            ),
            Wording(r"\(\) called on tensor with symbolic shape"),
            Wording("!has_symbolic_sizes_strides_"),
            Wording("SymIntArrayRef expected to contain only concrete integers"),
            Wording("when unpacking SymInt, expected int but got", r" (?P<expression>[^\n]{1,200})"),
            Wording(r"NYI \w{1,20} symbolic int"),
        ),
        help=(
            "write the step with other operators; out= variants and operators under vmap often fail so",
            _STATIC,
        ),
    ),
    Family(
        "unhashable_size",
        KIND,
        ("a symbolic size is used as a dict key, a set member or a cached function's argument",),
        "a symbolic size has no single value, so it cannot be hashed",
        (Wording(r"unhashable type: (?:non-nested |')Sym(?:Int|Float|Bool)"),),
        help=("skip the lookup while tracing: if not torch.compiler.is_compiling()", _STATIC),
    ),
    Family(
        "size_is_not_int",
        KIND,
        (
            "a {type} reached code that accepts only a plain number",
            "code that needs a plain number got a size",
        ),
        "while tracing, a dynamic size is a torch.SymInt, which is not an int",
        (
            Wording(f"'{SYMBOLIC_TYPE}' object (?:cannot be|is not|does not)"),
            Wording(
                rf"(?:must be|[Ee]xpected|should be)[^\n]{{1,200}}? (?:not|got|found|received):? "
                rf"(?:an? |element of |type |<class |['\"(]){{0,3}}{SYMBOLIC_TYPE}"
            ),
            Wording(f"unsupported operand type[^\\n]{{1,80}}?'{SYMBOLIC_TYPE}'"),
            Wording(f"not supported between instances of [^\\n]{{0,60}}?'{SYMBOLIC_TYPE}'"),
            Wording(rf"unsupported format string passed to {SYMBOLIC_TYPE}"),
            Wording(
                rf"(?:Object of type|type|[Cc]annot pickle|infer dtype of) '?{SYMBOLIC_TYPE}'?"
                r"(?: is not JSON| doesn't define| object|$)"
            ),
            Wording(
                rf"(?:Unable to cast|[Uu]nsupported (?:\w{{1,20}} )?type|Cannot interpret)"
                rf"[^\n]{{0,80}}?{SYMBOLIC_TYPE}"
            ),
            Wording(r"invalid combination of arguments - got \([^\n)]{0,200}?(?P<type>SymInt)", loose=True),
            Wording(r"^Invoked with: [^\n]{0,600}?\b[su]\d", loose=True),
            Wording(rf"object of type '{SYMBOLIC_TYPE}' has no|\(not \"(?:Sym(?:Int|Float))\"\)"),
            Wording("Attempted to call torch in-graph function on only torch.SymInt arguments"),
            Wording("unsupported SymNode comparison op|Attempted to wrap unbacked SymInt"),
            Wording(rf"Error: [^\n]{{0,300}}?\b{SYMBOLIC_TYPE}'?>?\.?$", loose=True),
        ),
        help=(
            "accept torch.SymInt there (SymInt in an operator's schema); int(size) works, but pins the size",
        ),
    ),
    Family(
        "size_as_tensor",
        KIND,
        ("a {type} was asked for .{attribute}, which it does not have", "a size was treated as a tensor"),
        "a symbolic number reached code that was written for tensors or for plain numbers",
        (
            Wording(f"'{SYMBOLIC_TYPE}' object has no attribute", r" '(?P<attribute>\w{1,80})'"),
            Wording(
                r"'(?P<type>int|float)' object has no attribute '(?P<attribute>_has_symbolic_sizes_strides)'"
            ),
        ),
        probable="a backend or a pass takes every graph input for a tensor, but dynamic sizes are inputs too",
        help=("in your own backend, test isinstance(value, torch.Tensor); if the frame is torch's, upgrade",),
    ),
    Family(
        "size_as_graph_output",
        KIND,
        ("Inductor rejected one of the graph's outputs",),
        "early Inductor accepted only tensors as the outputs of a graph",
        (Wording(r"AssertionError: [\[(]TensorBox\("),),
        probable="a size saved for the backward pass is among the outputs",
        help=(_UPGRADE,),
    ),
    Family(
        "size_arithmetic_lowering",
        KIND,
        ("Inductor could not lower {operator} on sizes",),
        "an arithmetic function was called with none of its arguments",
        (
            Wording(
                r"TypeError: (?P<operator>add|sub|mul|truediv|floordiv|mod|pow) "
                r"expected 2 arguments, got 0"
            ),
            Wording(r"\b(?P<operator>sym_[a-z]{1,12})\(\) missing \d required positional"),
        ),
        probable="arithmetic on sizes had no lowering, and took the fallback meant for tensors",
        help=(_UPGRADE,),
    ),
    Family(
        "lowering_needs_int",
        KIND,
        (
            "compiler code needs a plain number, but got {expression}",
            "compiler code got a symbolic expression",
        ),
        "inside the compiler sizes are sympy expressions, and this code expected a Python number",
        (
            Wording(
                "Argument of Integer should be of numeric type, got", r" (?P<expression>[^\n]{1,200}?)\.?$"
            ),
            Wording(r"AssertionError: <class '(?:sympy|torch\.utils\._sympy)\.[\w.]{1,80}'>"),
            Wording("[Cc]an(?:not|'t) convert (?:symbols|expression) to (?:int|float)", needs=Needs.SIZES),
            Wording("cannot determine truth value of Relational", needs=Needs.SIZES),
            Wording(r"assert exp\.is_integer|in _print_Pow\b|_print_Pow: assert"),
        ),
        probable="one operator's lowering does not support dynamic sizes, which is torch's bug",
        help=("try a current torch, and report it there if it remains", _STATIC),
    ),
    Family(
        "no_matching_overload",
        KIND,
        ("an operator's arguments match none of its overloads",),
        "torch tried each schema of the operator, and none accepts these arguments",
        (
            Wording(
                "Overloaded torch operator invoked from Python failed to (?:many|match) any schema",
                loose=True,
            ),
        ),
        probable="a symbolic size was passed where the schemas say int",
        help=("see whether it also fails with dynamic=False: if so, shapes are not the cause",),
    ),
    Family(
        "no_symbolic_kernel",
        KIND,
        (
            "{operator} has no shape rule for symbolic sizes",
            "an operator has no shape rule for symbolic sizes",
        ),
        "tracing needs a fake (meta) kernel that computes the sizes of the result",
        (
            Wording(r"Error: (?P<operator>[\w.:]{1,100}) - couldn't find symbolic meta function"),
            Wording("couldn't find symbolic meta function"),
        ),
        help=("give the operator a fake kernel with torch.library.register_fake, or upgrade torch",),
    ),
)
