"""A log shows that a symbol was specialized to a constant."""

from shapediag_server.torchtext.messages.families.family import Family, Wording

KIND = "specialization"
_SIZE = r"(?P<symbol>s\d{1,9})"
_VALUE = r"(?P<value>\d{1,20})"
_PLACE = (
    r" (?:at )?(?:(?P<code>[^\n]{1,300}?) # |\()?"
    r"(?P<file>[^\s()]{1,500}):(?P<line>\d{1,8}) in (?P<function>[\w<>]{1,200})"
)

FAMILIES = (
    Family(
        "logged_pin",
        KIND,
        (
            Wording(rf"(?:eval |runtime_assert )?\bEq\({_SIZE}, {_VALUE}\) \[guard added\]", _PLACE),
            Wording(rf"set_replacement {_SIZE} = {_VALUE} \(", loose=True),
            Wording(rf"Specializing (?P<source>\S{{1,200}}) to {_VALUE}\b"),
        ),
    ),
)
