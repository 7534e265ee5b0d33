"""How two texts that a program printed or wrote differ, with numbers compared to rounding."""

from __future__ import annotations

import difflib
import itertools
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

_NUMBER = r"-?(?:\d+\.\d*|\.\d+|\d+)(?:[eE][-+]?\d+)?"
_TIME = r"\d+:\d\d:\d\d(?:[.,]\d+)?"
# The time after a date, addresses, a tensor's last operator, and the bar and times of a progress display.
_INCIDENTAL = re.compile(
    rf"(?<=[-/]\d\d[ T]){_TIME}|\b0x[0-9a-f]{{6,}}|grad_fn=<\w+>|\[[\d:]+:\d\d[<,][^\]]*(?:it/s|s/it)|[█-▏]"
)
_TORCH_LOG = re.compile(r"(?:\[rank\d+\]:)?\s*\[?[VDIWEC]\d{3,4} \d\d:\d\d:\d\d")
# Any other time may be a result, such as a subtitle's. It is one word, so that a second run shows if it is noise.
_WORD = re.compile(rf"{_TIME}|(?P<number>{_NUMBER})(?![0-9a-f]*[a-f]\d)|[0-9a-f]{{8,}}|[^\W\d]+|\S|\t")
_MOST_CANDIDATES, _MOST_SHOWN, _ACCURATE_DIGITS = 64, 90, 4


@dataclass(frozen=True)
class Leeway:
    # The share of a number by which it may be off, and how many times further than in a second run.
    share: float
    times_noise: float
    # The tensors behind the numbers are known to differ by rounding, as they do in the second run.
    is_rounded: bool = False
    is_unordered: bool = False
    # Old and new numbers of lines that moved.
    moved_lines: Collection[tuple[int, int]] = ()


@dataclass(frozen=True)
class Compared:
    difference: str = ""
    has_noise: bool = False
    # Whole lines come and go between two runs.
    is_noise: bool = False


class _Line:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def words(self) -> list[re.Match[str]]:
        return list(_WORD.finditer(_INCIDENTAL.sub(" ", self.text)))

    @cached_property
    def outline(self) -> tuple[str, ...]:
        return tuple("0" if word["number"] else word[0] for word in self.words)

    @cached_property
    def scale(self) -> float:
        sizes = [abs(float(word[0])) for word in self.words if word["number"] and _is_fraction(word[0])]
        return statistics.median_low(sizes) if sizes else 0


def compare(expected: str, actual: str, again: str | None, leeway: Leeway) -> Compared:
    """What differs between `expected` and `again`, a second run of the same, is noise."""
    if expected == actual:
        return Compared()
    ours, theirs = _lines(expected), _lines(actual)
    second = ours if again is None else _lines(again)
    in_second = dict(_paired(ours, second, leeway.is_unordered))
    is_noise = None in in_second or None in in_second.values()
    has_noise = False
    for old, new in _paired(ours, theirs, leeway.is_unordered):
        if old is None or new is None:
            if is_noise:
                continue
            line = old or new
            assert line is not None
            return Compared(
                f"{'lacks' if old else 'has'} the line {_shown(line, 0)}{', which it had' if old else ', which is new'}"
            )
        if old.text == new.text or (other := in_second[old]) is None:
            continue
        for at in _differing(old, new, leeway):
            if not _is_noise(old, new, other, at, leeway):
                return Compared(f"has {_shown(new, at)}, and {_shown(old, at)} before the change")
            has_noise = has_noise or not leeway.is_rounded
    if not (has_noise or is_noise or leeway.is_unordered) and (
        line := _other_spacing(expected, actual, again)
    ):
        return Compared(f"has other spaces or empty lines at {_shown(line, 0)}")
    return Compared("", has_noise, is_noise)


def _other_spacing(expected: str, actual: str, again: str | None) -> _Line | None:
    """Only where all words are the same, since other digits move the padding around them."""
    if "\r" in (expected + actual).replace("\r\n", ""):
        return None
    ours, theirs, second = (
        [_Line(_INCIDENTAL.sub("", line)) for line in text.split("\n") if not _TORCH_LOG.match(line)]
        for text in (expected, actual, expected if again is None else again)
    )
    old, new = ([word[0] for line in lines for word in line.words] for lines in (ours, theirs))
    if old != new or [each.text for each in ours] != [each.text for each in second]:
        return None
    pairs = itertools.zip_longest(ours, theirs, fillvalue=_Line("(the end)"))
    return next((new for old, new in pairs if old.text != new.text), None)


def _lines(text: str) -> list[_Line]:
    """As a terminal leaves them, without torch's own log."""
    last = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return [_Line(line) for line in last if line.strip() and not _TORCH_LOG.match(line)]


def _paired(
    ours: Sequence[_Line], theirs: Sequence[_Line], is_unordered: bool
) -> Iterator[tuple[_Line | None, _Line | None]]:
    if is_unordered:
        yield from _paired_in_any_order(ours, theirs)
    elif len(ours) == len(theirs):
        yield from zip(ours, theirs, strict=True)
    else:
        old, new = ([line.outline for line in lines] for lines in (ours, theirs))
        for _, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
            partners = iter(theirs[new_start:new_end])
            yield from ((line, next(partners, None)) for line in ours[start:end])
            yield from ((None, line) for line in partners)


def _paired_in_any_order(
    ours: Sequence[_Line], theirs: Sequence[_Line]
) -> Iterator[tuple[_Line | None, _Line | None]]:
    waiting: dict[tuple[str, ...], list[_Line]] = defaultdict(list)
    for line in theirs:
        waiting[line.outline].append(line)

    def distance(one: _Line, other: _Line) -> float:
        pairs = (
            (float(a[0]), float(b[0])) for a, b in zip(one.words, other.words, strict=True) if a["number"]
        )
        return sum(abs(a - b) / (abs(a) + abs(b)) for a, b in pairs if a != b)

    alone = []
    for line in ours:
        if alike := waiting[line.outline]:
            alike.remove(partner := min(alike[:_MOST_CANDIDATES], key=lambda other: distance(line, other)))
            yield line, partner
        else:
            alone.append(line)
    yield from _paired(alone, [line for lines in waiting.values() for line in lines], False)


def _differing(old: _Line, new: _Line, leeway: Leeway) -> Iterator[int]:
    """The positions of the words that differ by more than rounding."""
    for at, (a, b) in enumerate(zip(old.words, new.words, strict=False)):
        if a[0] != b[0] and not (a["number"] and b["number"] and _is_rounding(old, a, b[0], leeway)):
            yield at
    if len(old.words) != len(new.words):
        yield min(len(old.words), len(new.words))


def _is_rounding(line: _Line, word: re.Match[str], other: str, leeway: Leeway) -> bool:
    if not (_is_fraction(word[0]) or _is_fraction(other)):
        is_line_number = word.string[: word.start()].endswith((":", "line "))
        return is_line_number and (int(word[0]), int(other)) in leeway.moved_lines
    one, two = Decimal(word[0]).as_tuple(), Decimal(other).as_tuple()
    allowed = leeway.share * (abs(float(word[0])) + line.scale * leeway.is_rounded)
    if leeway.is_rounded or len(one.digits) >= _ACCURATE_DIGITS:
        allowed += 1.01 * 10.0 ** min(int(one.exponent), int(two.exponent), 300)
    return abs(float(word[0]) - float(other)) <= allowed


def _is_noise(old: _Line, new: _Line, other: _Line, at: int, leeway: Leeway) -> bool:
    if len(other.words) != len(old.words) or len(new.words) != len(old.words):
        # From a word that is noise on, words cannot be paired by their position.
        moved = [a[0] != b[0] for a, b in zip(old.words, other.words, strict=False)]
        return old.outline != other.outline and any([*moved, True][: at + 1])
    a, b, c = old.words[at], new.words[at], other.words[at]
    if not (leeway.is_rounded and a["number"] and b["number"] and c["number"] and _is_fraction(a[0])):
        return a[0] != c[0]
    moved_by = abs(float(a[0]) - float(c[0]))
    is_unrelated = not math.isclose(float(a[0]), float(c[0]), rel_tol=0.5)
    return is_unrelated or abs(float(a[0]) - float(b[0])) <= leeway.times_noise * moved_by


def _is_fraction(number: str) -> bool:
    return not number.lstrip("-").isdigit()


def _shown(line: _Line, at: int) -> str:
    start = (
        max(line.words[at].start() - _MOST_SHOWN // 2, 0)
        if at < len(line.words) and len(line.text) > _MOST_SHOWN
        else 0
    )
    part = line.text[start : start + _MOST_SHOWN].strip()
    return repr("..." * bool(start) + part + "..." * (start + _MOST_SHOWN < len(line.text)))
