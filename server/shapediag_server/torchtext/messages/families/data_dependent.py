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
            Wording(r"GuardOnDataDependentSymNode(?::|\()", loose=True),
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
        ),
    ),
    Family(
        "output_shape_from_data",
        KIND,
        (
            Wording("[Dd]ynamic shape operator", r"[\s\S]{0,300}?(?P<operator>aten\.[\w.]{1,80}\w)"),
            Wording(r"DynamicOutputShapeException(?:: |\((?:func=)?)", r"(?P<operator>aten[\w.]{1,80})"),
            Wording("with data-dependent output shape"),
        ),
    ),
)
