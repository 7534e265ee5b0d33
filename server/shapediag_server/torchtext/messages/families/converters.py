"""Errors of the tools that take a graph from torch: ONNX, TensorRT, ExecuTorch, Core ML, LiteRT and MLIR."""

from shapediag_server.torchtext.messages.families.family import Family, Wording

_GAP = r"[^\n]{0,200}?"
# The nodes that a graph has only because a size or a number in it is symbolic.
_SIZE_NODE = (
    r"(?P<operator>(?<![A-Za-z%])(?:sym_(?:size|numel|stride|storage_offset|int|float|max|min|not|ite|sum"
    r"|constrain_range(?:_for_size)?)|_assert_scalar)(?![a-z]))"
)
_REFUSAL = (
    r"(?:(?i:unsupported (?:fx |op|node|call_function|function))|Unknown call_function target"
    r"|No ONNX function found for|Missing out variants|Conversion of function|Lowering not found"
    r"|failed to legalize operation|Failed serializing node|Operator torch\._ops(?=\S{1,100} is not))"
)

FAMILIES = (
    Family(
        "size_node_refused",
        "symbolic_unsupported",
        (Wording(_REFUSAL + _GAP + _SIZE_NODE),),
        text_only=True,
    ),
    Family(
        "converter_needs_static",
        "symbolic_unsupported",
        (
            Wording(r"input size not accessible|ONNX export of [^\n]{1,80}? of unknown (?:shape|size|rank)"),
            Wording(r"'SymbolicDim' object|Could not deduce type from value info: [^\n]{0,40}?val=[su]\d"),
            Wording("has symbolic dimensions in its shape|inputs cannot have symbolic values"),
            Wording(r"Cannot add const [^\n]{0,100}?\bis\d|must have a fully known shape"),
            # MLIR's mark for a dynamic dimension, taken for a size.
            Wording(rf"shapes?\b{_GAP}[(\[,] ?-9223372036854775808[,)\]]", loose=True),
            Wording("Shapes must be 1D sequences of concrete values", loose=True),
            Wording(
                "ProxyValue with symbolic data cannot be used|that are expressions of symbolic variables"
            ),
            Wording(r"Multiple dispatch failed for 'torch\.ops\.aten\.(?:sym_)?size", loose=True),
            # TensorRT's Dims of a tensor whose shape it could not work out.
            Wording(r"__len__\(\) should return >= 0[\s\S]{0,200}?While executing %", loose=True),
        ),
        text_only=True,
    ),
    Family(
        "unbounded_size",
        "symbolic_unsupported",
        (
            Wording("has no max bound for dim|Cannot evaluate a finite upper bound for symbolic expression"),
            Wording("requires concrete upper-bounded dimensions|Expect upper bound to be a concrete int"),
            Wording(r"'(?:Negative)?(?:Int)?Infinity' object (?:has no attribute|cannot be)", loose=True),
            Wording(r"(?:Overflow|Type|Value)Error\b[\s\S]{0,200}?(?<!, )\bint_oo\b", loose=True),
        ),
        text_only=True,
    ),
    Family(
        "optimization_profile",
        "constraint_violation",
        (
            Wording("no optimization profile has been defined|is missing dimensions in profile"),
            Wording("shape_ranges must be provided when shape has dynamic dim"),
            Wording("optimization profiles? (?:must satisfy|is missing values)"),
            Wording(r"k(?:MIN|OPT|MAX) values for profile \d{1,4} violate shape constraints"),
        ),
        text_only=True,
    ),
    Family(
        "converted_operands",
        "shape_mismatch",
        (
            Wording(
                "Non concat axis dimensions must match|MatMul dimension mismatch|Can't merge shape info"
                "|GEMM: Dimension mismatch|invalid expand shape"
            ),
            Wording(
                r"\[ShapeInferenceError\] (?:Incompatible dimensions|Dimension mismatch|Mismatch between)"
            ),
            Wording("dimensions (?:must be|are not) (?:conformable|compatible)|must be broadcast-compatible"),
            Wording(
                r"status code returned while running (?:Concat|Reshape|Expand|Split) node"
                r"(?![^\n]{0,600}?(?i:alloc|memory))",
                loose=True,
            ),
            Wording("Failed to resize output tensor|Propagating input shapes failed", loose=True),
        ),
        text_only=True,
    ),
)
