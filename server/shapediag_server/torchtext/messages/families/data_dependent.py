"""A decision needs a value that is known only at run time."""

from shapediag_server.torchtext.messages.families.family import Family, Wording

KIND = "data_dependent"
_EXPRESSION = r" (?P<expression>[\s\S]{1,1000}?) \(unhinted: "
_CHECK_COST = "a torch._check rejects inputs that break it, even those that eager accepts"
_BRANCH = "if both outcomes can happen, use torch.cond, or torch.where on both results"

FAMILIES = (
    Family(
        "guard_on_data",
        KIND,
        (
            "torch cannot decide {expression} without the data",
            "torch cannot decide a condition without the data",
        ),
        "the condition uses a value known only at run time, such as that of item(), nonzero() or a mask",
        (
            Wording("Could not guard on data-dependent expression", _EXPRESSION),
            Wording(
                "It appears that you're trying to get a value out of symbolic int/float",
                r"[\s\S]{0,300}?trying to evaluate is (?P<expression>[^\n]{1,500}?)(?: \(unhinted|\. )",
            ),
            Wording(r"GuardOnDataDependentSymNode(?::|\()", loose=True),
        ),
        help=(
            f"if the outcome is always the same, state it first with torch._check(...); {_CHECK_COST}",
            _BRANCH,
        ),
    ),
    Family(
        "integer_from_data",
        KIND,
        (
            "a plain int is needed, but {expression} depends on data",
            "a plain int is needed, but it depends on data",
        ),
        "something like range(), a list index or int() needs the value itself, which tracing does not have",
        (Wording("Could not extract specialized integer from data-dependent expression", _EXPRESSION),),
        help=(
            "use tensor operations that take a symbolic size, such as torch.arange, narrow or index_select",
        ),
    ),
    Family(
        "branch_on_tensor",
        KIND,
        ("Python control flow depends on a tensor's value",),
        "tracing knows a tensor's sizes but not its contents, so it cannot pick a branch",
        (
            Wording(r"Data-dependent (?:branching|assertion failed|jump)"),
            Wording("Dynamic control flow is not supported"),
            Wording(r"generic_jump TensorVariable"),
        ),
        help=(_BRANCH,),
    ),
    Family(
        "value_from_tensor",
        KIND,
        ("{operator} reads a tensor's value while tracing", "a tensor's value is read while tracing"),
        "item(), tolist() and their like need data, which tracing does not have",
        (
            Wording(
                r"Unsupported Tensor\.item\(\) call|Unsupported: Tensor\.item|Tensor\.tolist\(\) with non-int"
            ),
            Wording(r"DataDependentOutputException(?:: |\((?:func=)?)", r"(?P<operator>aten[\w.]{1,80})"),
            Wording("[Dd]ata dependent operator", r"[\s\S]{0,300}?(?P<operator>aten\.[\w.]{1,80}\w)"),
            Wording("It appears that you're trying to get value out of a tracing tensor"),
            Wording(r"(?:Unhinted d|D)ata-dependent (?:uint64 )?torch\.Size element"),
        ),
        help=("keep the value in a tensor, or set torch._dynamo.config.capture_scalar_outputs = True",),
    ),
    Family(
        "output_shape_from_data",
        KIND,
        (
            "the shape that {operator} returns depends on data",
            "the shape of an operator's result depends on data",
        ),
        "operators like nonzero(), unique() and boolean indexing return a size that only the data decides",
        (
            Wording("[Dd]ynamic shape operator", r"[\s\S]{0,300}?(?P<operator>aten\.[\w.]{1,80}\w)"),
            Wording(r"DynamicOutputShapeException(?:: |\((?:func=)?)", r"(?P<operator>aten[\w.]{1,80})"),
            Wording("with data-dependent output shape"),
        ),
        help=(
            "set torch._dynamo.config.capture_dynamic_output_shape_ops = True, "
            "or keep the shape fixed with torch.where or torch.nonzero_static",
        ),
    ),
)
