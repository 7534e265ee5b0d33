"""An operator or a Python construct needs a concrete size."""

from shapediag_server.torchtext.messages.families.family import (
    SYMBOLIC_TYPE,
    SYMPY_CLASS,
    Family,
    Needs,
    Wording,
)

KIND = "symbolic_unsupported"
_RANGE = r"(?P<range>\[[^\]\n]{1,100}\])"
# Told from its traceback, and not from its words.
IN_SIZE_CODE = Family("failed_in_size_code", KIND, (), by_look=True, text_only=True)

FAMILIES = (
    IN_SIZE_CODE,
    Family(
        "concrete_sizes",
        KIND,
        (
            Wording(
                r"Cannot call (?P<method>\w{1,40})(?:\(\))? on (?:a )?tensor with symbolic (?:sizes|shapes)"
            ),
            Wording(" called on tensor with symbolic shape"),
            Wording("!has_symbolic_sizes_strides_"),
            Wording("SymIntArrayRef expected to contain only concrete integers"),
            Wording("when unpacking SymInt, expected int but got", r" (?P<expression>[^\n]{1,200})"),
            Wording("Expected IntList but got GenericList", loose=True),
            Wording(r"NYI \w{1,20} symbolic int"),
            Wording(
                "Trying to extract a concrete int out of a symbolic int|expected to contain only concrete int"
            ),
            Wording(r"on (?:a )?tensor with symbolic sizes|NYI \w{1,20} symbolic float"),
            Wording(r"tried to get \w{1,30} out of Sym(?:Int|Float|Bool)"),
            Wording("Cannot evaluate the shape upper bound of a dynamic-shaped tensor"),
            Wording(
                r"(?:in|out)put name=\S{1,200} cannot be symbolic|NYI support for return type: List\[SymInt"
            ),
            Wording(
                r"(?:(?:does not|doesn't|do not|don't) support|not supported (?:for|with)) "
                r"(?:(?:symbolic|dynamic) (?:shape|size)|SymInt)",
                loose=True,
            ),
        ),
    ),
    Family("unhashable_size", KIND, (Wording(r"unhashable type: (?:non-nested |')Sym(?:Int|Float|Bool)"),)),
    Family(
        "size_is_not_int",
        KIND,
        (
            Wording(f"'{SYMBOLIC_TYPE}' object (?:cannot be|is not|does not)"),
            Wording(
                rf"(?:must be|[Ee]xpected(?! a value of type 'Tensor')|should be)"
                rf"[^\n]{{1,200}}? (?:not|got|found|received):? "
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
            Wording(
                r"(?:[(\[]|, )[su]\d{1,9}[,\]][\s\S]{0,400}?Expected a value of type '(?:List\[int\]|int)'",
                loose=True,
            ),
            Wording("Attempted to call torch in-graph function on only torch.SymInt arguments"),
            Wording(r"SymNodeVariable\(\) is not a constant"),
            Wording(
                r"on only torch\.SymInt arguments|with SymNode arguments|Unbacked SymInt input is not supported"
            ),
            Wording("unsupported SymNode comparison op|Attempted to wrap unbacked SymInt"),
            Wording("Cannot serialize SymInt|Constraining SymFloat"),
            Wording(r"Unsupported: [^\n]{0,300}?\bSymNodeVariable\b", loose=True),
            Wording(r"Developer debug context: [^\n]{0,300}?\bSymNodeVariable\b", loose=True),
            Wording(
                r"'SymNodeVariable' object|argument types \[[^\]]{0,100}?'Sym(?:Int|Float|Bool)'", loose=True
            ),
            Wording(r"'SymbolicTensor' object cannot be interpreted as an integer"),
            Wording(r"(?:float|int)\(\) argument must be [^\n]{1,100}? not 'SymbolicTensor'"),
            Wording(
                r"but instead found type '(?:immutable_list|list|tuple|Size)'\."
                r"[\s\S]{0,60}?Value: [\[(][^\n]{0,200}?\b[su]\d"
            ),
            Wording(r"Error: [^\n]{0,300}?(?:<class 'torch\.|')(?P<type>Sym(?:Int|Float|Bool))'", loose=True),
            Wording(rf"Error: [^\n]{{0,300}}?\b{SYMBOLIC_TYPE}'?>?\.?$", loose=True),
        ),
    ),
    Family(
        "number_as_saved_input",
        KIND,
        (Wording(f"{SYMBOLIC_TYPE} graph input is not implemented"),),
    ),
    Family(
        "nested_int",
        KIND,
        (
            Wording(r"'(?:NestedIntNode|(?:torch\._C\.)?_SymNode)' object has no attribute"),
            Wording("not supported by (?:Nested|Singleton)IntSymNode|nested int cannot be multiplied"),
        ),
        text_only=True,
    ),
    Family(
        "aliased_inputs",
        KIND,
        (
            Wording("one of these inputs is being compiled with dynamic shapes"),
            Wording(r"Encountered \d{1,6} dynamic, aliased/mutated inputs"),
        ),
        text_only=True,
    ),
    Family(
        "size_as_tensor",
        KIND,
        (
            Wording(rf"a value of type 'Tensor' for [^\n]{{1,100}}? found type '{SYMBOLIC_TYPE}'"),
            Wording(f"'{SYMBOLIC_TYPE}' object has no attribute", r" '(?P<attribute>\w{1,80})'"),
            Wording(
                r"'(?P<type>int|float)' object has no attribute '(?P<attribute>_has_symbolic_sizes_strides)'"
            ),
        ),
    ),
    Family(
        "float_as_size",
        KIND,
        (Wording("must be tuple of SymInts, but found element of type float", loose=True),),
        text_only=True,
    ),
    Family("size_as_graph_output", KIND, (Wording(r"AssertionError: [\[(]TensorBox\("),)),
    Family(
        "size_arithmetic_lowering",
        KIND,
        (
            Wording(
                r"TypeError: (?P<operator>add|sub|mul|truediv|floordiv|mod|pow) "
                r"expected 2 arguments, got 0"
            ),
            Wording(r"\b(?P<operator>sym_[a-z]{1,12})\(\) missing \d required positional"),
        ),
    ),
    Family(
        "lowering_needs_int",
        KIND,
        (
            Wording(
                "Argument of Integer should be of numeric type, got", r" (?P<expression>[^\n]{1,200}?)\.?$"
            ),
            Wording(r"AssertionError: <class '(?:sympy|torch\.utils\._sympy)\.[\w.]{1,80}'>"),
            Wording("[Cc]an(?:not|'t) convert (?:symbols|expression) to (?:int|float)", needs=Needs.SIZES),
            Wording("[Cc]annot determine truth value of Relational", needs=Needs.SIZES),
            Wording(r"assert exp\.is_integer|in _print_Pow\b|_print_Pow: assert"),
            Wording(r"Found <class '(?:sympy|torch\.utils\._sympy)\.[\w.]{1,80}'>, which is not a supported"),
            Wording(
                rf"'{SYMPY_CLASS}' object (?:has no attribute(?! '(?:weight|bias)')|cannot be interpreted|is not)",
                needs=Needs.SIZES,
                loose=True,
            ),
            Wording(r"Error: [^\n]{0,300}?<class '(?:sympy|torch\.utils\._sympy)\.", loose=True),
            Wording(r"not implemented for <class 'torch\.utils\._sympy|_print_\w{1,40} not implemented for"),
        ),
    ),
    Family(
        "compiler_met_symbol",
        KIND,
        (
            Wording(
                r"(?:InductorError|LoweringException|Unsupported|NotImplementedError|InternalTorchDynamoError): "
                r"(?![^\n]{0,300}?FakeTensor\()[^\n]{0,300}?(?<![\w.'\"/])s\d{1,9}(?![\w\[/.:])",
                loose=True,
            ),
            Wording(r"CantSplit\b", loose=True),
            Wording(r"^target: \S[\s\S]{0,3000}?^args\[\d{1,3}\]: [-\d*(\[]{0,20}s\d{1,9}\b", loose=True),
            Wording(
                r"Error\b[^\n]{0,200}?(?:SymNode'|ReferenceAnalysis|ValueRangeAnalysis|not bool like VR)",
                loose=True,
            ),
            Wording(
                r"(?:Unknown|Unsupported|not (?:supported|implemented))[^\n]{0,100}?"
                r"(?:\bsym_(?:int|float|max|min|not|ite|sum|size|numel|stride)\b|\bSym(?:Int|Float|Bool)\b)",
                loose=True,
            ),
            Wording(r"call_function <built-in function \w{1,20}>\(\*\((?:[A-Z]\w{1,20}\()?s\d", loose=True),
        ),
        by_look=True,
    ),
    Family(
        "branch_strides",
        KIND,
        (Wording("output stride is not a simple accumulative multiplication of sizes"),),
    ),
    Family(
        "size_arithmetic_export",
        KIND,
        (
            Wording(
                r"No ONNX function found for <(?:built-in )?function "
                r"(?P<operator>sym_\w{1,20}|trunc|ceil|floor|round)\b"
            ),
            Wording(
                r"Error when translating node [^\n]{1,200}?target=(?P<operator>math\.\w{1,20}|torch\.sym_\w{1,20})\]"
            ),
        ),
    ),
    Family(
        "no_matching_overload",
        KIND,
        (
            Wording(
                "Overloaded torch operator invoked from Python failed to (?:many|match) any schema",
                loose=True,
            ),
        ),
    ),
    Family(
        "no_symbolic_kernel",
        KIND,
        (
            Wording(r"Error: (?P<operator>[\w.:]{1,100}) - couldn't find symbolic meta function"),
            Wording("couldn't find symbolic meta function"),
        ),
    ),
    Family(
        "range_analysis",
        KIND,
        (
            Wording(rf"(?:InductorError|LoweringException): [^\n]{{0,60}}?Invalid ranges {_RANGE}"),
            Wording(rf"Invalid ranges {_RANGE}", loose=True),
            Wording(r"ValueRangeError\b|sympy expression is NaN|not a subset of src_bound", loose=True),
        ),
        text_only=True,
    ),
    Family(
        "bounds_not_computed",
        KIND,
        (Wording(r"failed while executing (?P<operator>\w{1,40})\(\[(?:VR|ValueRanges)", loose=True),),
        text_only=True,
    ),
    Family(
        "symbolic_reasoning",
        KIND,
        (
            Wording(r"constraining non-Symbols NYI|translation validation failed"),
            Wording(r"Guard attempted while ShapeEnv guards are frozen|is not valid shape sympy expr"),
            Wording(r"no C-style \w{1,12} operation available|Python int truediv difficult to implement"),
            Wording(
                r"ndigits must be an instance of sympy|only non-negative ndigits are currently supported"
            ),
            Wording(r"AssertionError: TODO: dynamic shapes|expected: not isinstance\(s, torch\.SymInt\)"),
            Wording(r"list_richcompare_ordering_symbolic|when element comparison is symbolic"),
            Wording(r"RecursionError in (?:sympy\.xreplace|_fast_expand)\(", loose=True),
            Wording(r"The argument '[^\n']{1,200}' is not comparable", loose=True),
            Wording(r"AssertionError: (?:Eq|Ne)\([^\n]{1,600}? is inconsistent!"),
            Wording(r"RecursionError in sympy\.(?:expand|solve)\(", loose=True),
            Wording(r"Calling round\(\) on symbolic value|expect to be called with constant SymBools"),
            Wording("Did not expect constraint with no free variables|Expected an equality constraint for"),
            Wording(
                "Export constraints cannot be non-integer expressions|should not be static by this point"
            ),
        ),
        text_only=True,
    ),
    Family(
        "ragged_dimension",
        KIND,
        (
            Wording(r"(?i:relation) is indeterminate|SingletonInt cannot be multiplied"),
            Wording(
                r"not supported for NestedTensor on (?:ragged dim|dim=0)|only supported for NestedTensor on dim"
            ),
            Wording(r"not supported (?:when|where|for) [^\n]{1,120}? for NestedTensor"),
            Wording(
                r"(?:ragged|batch) dim(?:ension)? [^\n]{0,60}?not supported for (?:non-contiguous )?nested"
            ),
            Wording(
                r"not supported on the batch dimension for jagged|(?:does not support|NJT with) ragged_idx"
            ),
            Wording(r"supported [^\n]{1,60}?nested tensors? with (?:holes|the jagged layout)"),
            Wording(r"not supported for NJT|only works on contiguous NJTs|Only one jagged dim is supported"),
            Wording(r"broadcasting NT with T with larger dim|broadcasting nested tensors with dense tensors"),
            Wording(
                r"NestedTensor does not support directly calling|NestedTensorImpl doesn't support (?:sizes|strides)"
            ),
            Wording("is currently not implemented for jagged layout|Fused kernels do not support ragged"),
        ),
        text_only=True,
    ),
)
