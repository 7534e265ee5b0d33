"""A deferred assertion failed when the graph ran."""

from shapediag_server.torchtext.messages.families.family import Family, Needs, Wording

KIND = "runtime_assert"
# What Inductor raises is the bare condition, so a whole line of nothing but symbols and arithmetic.
_TERM = r"(?:u|s|zu?f)\d|[A-Z][A-Za-z]{1,30}\(|[-+*/%<>=!&|~(),.\d\x20]"
_CONDITION = (
    r"(?=[^\n]{0,200}?\b(?:u|s|zuf)\d)(?=[^\n]{0,200}?(?:[<>]|[=!]=|\b(?:Eq|Ne)\())"
    rf"(?P<expression>(?:{_TERM}){{1,300}})$"
)

FAMILIES = (
    Family(
        "deferred_assert",
        KIND,
        (
            Wording("Runtime assertion failed for expression", r" (?P<expression>[\s\S]{1,1000}?) on node '"),
            Wording(f"RuntimeError: {_CONDITION}"),
            Wording("Runtime assertion failed", loose=True),
            Wording(r"Expected (?P<expression>[^\n]{1,200}?) to be True but received"),
            Wording(r"Expected (?P<expression>(?:u|zuf)\d{1,9} [<>]= -?\d{1,20}) but received"),
            Wording(r"Invalid value range for (?P<value>-?\d{1,20}) between (?P<range>\[[^\]]{1,60}\])"),
            Wording(r"Invalid value (?P<value>-?\d{1,20}) for range (?P<range>\[[^\]:]{1,30}:[^\]]{1,30}\])"),
            Wording(r"is outside of inline constraint", r" (?P<range>\[[^\]]{1,60}\])"),
            Wording("Expected cond to be True, but got False", needs=Needs.TRACING, loose=True),
        ),
    ),
    Family(
        "input_rank",
        KIND,
        (
            Wording("Unexpected number of dimensions in input at|Invalid rank for input"),
            Wording("Attempted to change the tensor rank|Tensor rank is immutable"),
            Wording(r"Guard failed: \S{1,200}\.(?:n?dim\(\)|ndim|ndimension\(\)) == "),
        ),
    ),
    Family(
        "input_guard",
        KIND,
        (
            Wording(r"Guard failed: (?P<expression>[^\n]{1,400})"),
            Wording(
                r"Expected input at (?P<source>\S{1,200}) to be (?=equal|[<>]=)",
                r"(?:equal to )?(?P<expected>[^\n]{1,200}?), but got (?P<value>[^\s]{1,40}?)\.?(?: |$)",
            ),
            Wording(
                r"Expected input (?P<source>\S{1,200}) = (?P<value>\d{1,20}) to be (?=of the form)",
                r"(?P<expected>[^\n]{1,200}?), where",
            ),
            Wording(r"input_handles\[\d{1,6}\]: (?:unmatched (?:dim|stride) value|dim value is too)"),
            Wording(r"Input \S{1,200} is (?:specialized at|outside of specified dynamic range)"),
            Wording(r"Input \S{1,200} is specialized to be [^\n]{1,100}? at tracing time"),
            Wording("If you meant for this dimension to be dynamic, please re-export"),
            # ExecuTorch, ONNX Runtime, TensorRT, Core ML and vLLM.
            Wording("No optimization profile matches the input shapes"),
            Wording(r"Supplied binding dimension|Shape: \d{1,20} out of considered ranges"),
            Wording(
                r"MultiArray (?:\d-d )?[Ss]hape \([^\n]{1,100}?\) (?:does not match|was not in enumerated)"
            ),
            Wording("Attempted to resize a (?:static|bounded) tensor"),
            Wording(r"Error resizing tensor at input|Got invalid dimensions for input"),
            Wording(
                "not satisfy any optimization profiles|setInputShape: Error Code 3|Static dimension mismatch"
            ),
        ),
    ),
)
