"""Takes the user's names, strings and telling numbers out of a script."""

from __future__ import annotations

import ast
import itertools
import re
import string
from collections.abc import Callable, Collection, Iterable, Mapping

from shapediag_server.reproducers.renaming import members_of, rename
from shapediag_server.reproducers.scripts import Script, Slot, dotted, slots

# Asking which words torch knows takes a second, and most scripts have no others than these.
USUAL_WORDS = {"eager", "aot_eager", "inductor", "cpu", "cuda", "inf", "-inf", "nan", "symbolic", "__main__"}
_TYPES = {"Tensor", "SymInt", "int", "float", "bool", "str", "Scalar", "None", "L", "self", "a"}
_EQUATION = re.compile(r"[A-Za-z.,\s]+(->[A-Za-z.\s]*)?")
_FIELD = re.compile(r"\{(?::[<>\d.]*[a-z]?)?\}|%[\d.]*[dsfr]")
_OWN = re.compile(r"dim\d+")

KnownWords = Callable[[Iterable[str]], Collection[str]]


def anonymous(script: Script, known_to_torch: KnownWords, spares_attributes: bool) -> Script:
    """A string stays only if torch's own source has it, as it has "mean" and "max-autotune".

    If it `spares_attributes`, so does an attribute that is not read from `self`, as in `x.norm()`.
    """
    tree = script.tree()
    for slot in slots(tree):
        if isinstance(slot.node, ast.Expr) and isinstance(slot.node.value, ast.Constant):
            slot.replace()
    texts, members = strings_in(tree), members_of(tree) if spares_attributes else []
    asked = {each.node.value for each in texts if isinstance(each.node.value, str)}
    known = {
        *known_to_torch({*members, *itertools.filterfalse(_OWN.fullmatch, asked)} - USUAL_WORDS),
        *USUAL_WORDS,
    }
    words = _Words(rename(tree, known.intersection(members)), known)
    for slot in texts:
        slot.node.value = words.instead(slot) if isinstance(slot.node.value, str) else b""
    for slot in slots(tree):
        if isinstance(slot.node, ast.Attribute) and dotted(slot.node).startswith("torch.ops."):
            slot.node.attr = words.new.get(slot.node.attr, slot.node.attr)
    return Script.of(tree)


def strings_in(tree: ast.AST) -> list[Slot]:
    constants = (each for each in slots(tree) if isinstance(each.node, ast.Constant))
    return [each for each in constants if isinstance(each.node.value, (str, bytes)) and each.node.value]


class _Words:
    def __init__(self, renamed: Mapping[str, str], known: Collection[str]) -> None:
        self.new, self._known, self._made_up = dict(renamed), known, 0

    def instead(self, slot: Slot) -> str:
        text: str = slot.node.value
        if isinstance(slot.parent, ast.JoinedStr):
            return text if re.fullmatch(r"[<>\d.]{1,5}[a-z]?", text) else "text "
        if dotted(getattr(slot.parent, "func", slot.parent)).endswith("einsum") and _EQUATION.fullmatch(text):
            letters = dict.fromkeys(filter(str.isalpha, text))
            return text.translate(str.maketrans("".join(letters), string.ascii_letters[: len(letters)]))
        if text in self._known and (text not in self.new or isinstance(slot.parent, ast.keyword)):
            return text
        if "::" in text or re.search(r"\(.*\) *->|^L\[", text):
            return re.sub(r"\w+", lambda word: word[0] if word[0] in _TYPES else self._word(word[0]), text)
        return " ".join([self._word(text), *_FIELD.findall(text)])

    def _word(self, old: str) -> str:
        if old not in self.new:
            self._made_up += 1
            self.new[old] = f"name{self._made_up}"
        return self.new[old]


def is_telling(number: object) -> bool:
    """Whether it has more digits than a person would choose at will."""
    if type(number) is int:
        return (
            number != rounded(number)
            and (abs(number) > 2048 or number % 16 > 0)
            and not _is_near_power_of_two(abs(number))
        )
    return type(number) in (float, complex) and number != rounded(number)


def _is_near_power_of_two(number: int) -> bool:
    return any(each.bit_count() == 1 for each in (number - 1, number, number + 1))


def rounded(number: object) -> object:
    if isinstance(number, complex):
        return 1j
    return int(float(f"{number:.1e}")) if isinstance(number, int) else float(f"{number:.1e}")


def with_round_numbers(script: Script) -> Script:
    tree = script.tree()
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and is_telling(node.value):
            node.value = rounded(node.value)  # type: ignore[assignment]
    return Script.of(tree)
