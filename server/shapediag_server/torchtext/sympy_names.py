"""sympy's own names, as its classes have them and as torch.export.save writes expressions."""

from __future__ import annotations

import re

RELATIONS = {
    "Equality": "Eq",
    "Unequality": "Ne",
    "LessThan": "Le",
    "StrictLessThan": "Lt",
    "GreaterThan": "Ge",
    "StrictGreaterThan": "Gt",
}
# torch makes no runtime assert of a condition that has one of these.
NEVER_ASSERTED = ("ToFloat", "TruncToInt", "CeilToInt")
_LEAF = re.compile(r"\b(?:Symbol|Integer|Float)\('?([-+\w.]+)'?[^()]*\)")
_RATIONAL = re.compile(r"\bRational\((-?\d+), (\d+)\)")
_RELATION = re.compile(rf"\b(?:{'|'.join(RELATIONS)})\b")


def from_srepr(text: str) -> str:
    """Equality(Symbol('s0', integer=True), Integer(2)) as Eq(s0, 2)."""
    text = _RATIONAL.sub(r"(\1 / \2)", _LEAF.sub(r"\1", text))
    return _RELATION.sub(lambda match: RELATIONS[match[0]], text)
