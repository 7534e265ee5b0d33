"""A decision needs a value that is known only at run time."""

from shapediag_server.torchtext.messages.families.family import Family, Wording

KIND = "data_dependent"
_EXPRESSION = r" (?P<expression>[\s\S]{1,1000}?) \(unhinted: "

FAMILIES = (
    Family(
        "guard_on_data",
        KIND,
        (
            Wording("Could not guard on data-dependent expression", _EXPRESSION),
            Wording(
                "It appears that you're trying to get a value out of symbolic int/float",
                r"[\s\S]{0,300}?trying to evaluate is (?P<expression>[^\n]{1,500}?)(?: \(unhinted|\. )",
            ),
            Wording("Tried to use data-dependent value in the subsequent computation"),
            Wording("guard on data-dependent symbolic int/float"),
            Wording(
                r"guard_size_oblivious would fix the error|your code using torch\._constrain_as", loose=True
            ),
            Wording(r"Could not guard on data|\(unhinted: |\(Size-like symbols: ", loose=True),
            Wording("data-dependent friendly APIs|The expression we were trying to evaluate is", loose=True),
            Wording(r"propagate_real_tensors evaluate_expr\(|This was due to a data-dependent", loose=True),
            Wording(r"failed (?:during|while running) evaluate_expr\([^\n]{0,300}?\bu\d", loose=True),
            Wording(
                r"Consider annotating your code using torch\._check|insert one of the following checks",
                loose=True,
            ),
            Wording(r"TORCHDYNAMO_EXTENDED_DEBUG_CREATE_SYMBOL=\"u\d{1,9}[\w,]{0,200}\"$", loose=True),
            Wording(r"evaluate_(?:min|max)\([^\n]{1,300}?\) with unbacked symints"),
            Wording(r"GuardOnDataDependentSymNode\b|raise self\._make_data_dependent_error", loose=True),
        ),
    ),
    Family(
        "integer_from_data",
        KIND,
        (Wording("Could not extract specialized integer from data-dependent expression", _EXPRESSION),),
    ),
    Family(
        "branch_on_tensor",
        KIND,
        (
            Wording(r"Data-dependent (?:branching|assertion failed|jump)"),
            Wording("Dynamic control flow is not supported"),
            Wording(r"generic_jump TensorVariable"),
            Wording(
                "Detected data-dependent (?:branching|control flow)|not support tracing dynamic control flow"
            ),
        ),
    ),
    Family(
        "value_from_tensor",
        KIND,
        (
            Wording(
                r"Unsupported Tensor\.item\(\) call|Unsupported: Tensor\.item|Tensor\.tolist\(\) with non-int"
            ),
            Wording(r"DataDependentOutputException(?:: |\((?:func=)?)", r"(?P<operator>aten[\w.]{1,80})"),
            Wording("[Dd]ata dependent operator", r"[\s\S]{0,300}?(?P<operator>aten\.[\w.]{1,80}\w)"),
            Wording("It appears that you're trying to get value out of a tracing tensor"),
            Wording(r"(?:Unhinted d|D)ata-dependent (?:uint64 )?torch\.Size element"),
            Wording("Dynamic slicing (?:on data-dependent value|with Tensor arguments)"),
            Wording(r"Graph break from `?Tensor\.item\(\)|local_scalar_dense/item NYI"),
            Wording(r"not support tracing `?Tensor\.item\(\)"),
            Wording(
                r"whose value is dependent on the data of Tensor inputs|tracing `tolist\(\)` on non-integer"
            ),
            Wording("Creating slices with Tensor arguments is not supported"),
        ),
    ),
    Family(
        "tensor_as_size",
        KIND,
        (Wording(r"(?:tuple of ints, ?but got|but found element of type) (?:Fake|Functional)Tensor"),),
    ),
    Family(
        "output_shape_from_data",
        KIND,
        (
            Wording("[Dd]ynamic shape operator", r"[\s\S]{0,300}?(?P<operator>aten\.[\w.]{1,80}\w)"),
            Wording(r"DynamicOutputShapeException(?:: |\((?:func=)?)", r"(?P<operator>aten[\w.]{1,80})"),
            Wording(
                r"boolean masking setitem backwards|Exception: aten\.(?:nonzero|masked_select)\.", loose=True
            ),
            Wording("with data-dependent (?:output )?shape|output shape depends on input Tensor data"),
            Wording("does not have a meta kernel that supports dynamic output shapes"),
            Wording("cannot repeat_interleave a meta tensor without output_size"),
            Wording(r"dynamic Tensor\.__getitem__\(bool\[\]\)"),
            Wording(
                r"(?:Unsupported|[Gg]raph break): dynamic shapes: "
                r"(?P<operator>nonzero|unique\w{0,12}|masked_select|repeat_interleave|where)\b"
            ),
        ),
    ),
)
