"""The divisor of a modulo or a division on sizes is zero."""

from shapediag_server.torchtext.messages.families.family import Family, Needs, Wording

KIND = "division_by_zero"
_HELP = ("keep the divisor positive while tracing: n % torch.sym_max(divisor, 1)",)

FAMILIES = (
    Family(
        "symbolic_modulo",
        KIND,
        ("the divisor is 0 in {expression}", "the divisor of a modulo on sizes is 0"),
        "symbolic arithmetic was asked for a remainder by zero",
        (
            Wording("Modulo by zero"),
            Wording(r"failed to eval (?P<expression>(?:mod|floordiv|int_floordiv)\([^\n]{1,200}, 0\))$"),
        ),
        probable="the divisor became 0 when torch learnt that two sizes are equal or that one is 0; "
        "torch.cond traces both branches, so eager may work",
        help=_HELP,
    ),
    Family(
        "integer_division",
        KIND,
        ("the divisor is 0 in {expression}", "a division on sizes has the divisor 0"),
        "a divisor was 0; torch reports a division of sizes in the same words as Python does any other",
        (
            Wording(
                r"ZeroDivisionError(?:: |\(['\"])(?:integer )?(?:division or modulo|modulo|division) by zero",
                needs=Needs.SIZES,
            ),
            Wording(
                r"ZeroDivisionError(?:: |\(['\"])float (?:floor )?(?:division|modulo)",
                needs=Needs.TRACING,
                loose=True,
            ),
            Wording(r"^(?:integer )?(?:division or modulo|modulo|division) by zero", needs=Needs.TRACING),
        ),
        probable="the divisor is a size, or a quotient or difference of sizes, that is 0 for this input",
        help=_HELP,
    ),
)
