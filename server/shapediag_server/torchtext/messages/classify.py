"""Decides which family of errors a text belongs to."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from shapediag_server.torchtext.messages.families import BY_SLUG, FAMILIES, IN_SIZE_CODE, ORDINARY
from shapediag_server.torchtext.messages.families.family import Family, Needs, Wording
from shapediag_server.torchtext.messages.pasted import Line, Wrap, clean
from shapediag_server.torchtext.messages.tracebacks import Chain, Raised, parse
from shapediag_server.torchtext.symbols import symbols_in

_TRACING = re.compile(
    r"torch\._(?:dynamo|inductor)|fake tensor|FakeTensor|Failed running call_"
    r"|While executing %|Sym(?:Int|Float)"
)
_SIZES = re.compile(r"\.shape\b|\.size\(|\.numel\(|\.stride\(")
_SHAPE_TALK = re.compile(
    r"shape|size|\bdim|stride|\bSym|symbol|guard|dynamic|recompil|length|out of (?:range|bounds)|assert"
    r"|\b[su]\d{1,9}\b|[<>]=|worker|process|CUDA error|compil|export"
    r"|engine|root cause|above|onnx|failed to (?:execute|load method)|status 0x",
    re.IGNORECASE,
)
_ORDINARY_TYPES = frozenset(
    {"AttributeError", "KeyError", "NameError", "RuntimeError", "TypeError", "ValueError", "IndexError"}
    | {"ZeroDivisionError", "UnboundLocalError", "NotImplementedError", "OSError", "StopIteration"}
)
_Wordings = list[tuple[Family, Wording]]
_WORDINGS = [(family, wording) for family in FAMILIES for wording in family.wordings]
_FOR_TRACES = [(family, wording) for family, wording in _WORDINGS if not family.text_only]
# Details are read only this far past a marker, which bounds the work for each message.
_WINDOW = 2000
_CERTAIN = 3


@dataclass(frozen=True)
class Match:
    # A kind of finding, such as "data_dependent".
    kind: str
    # A stable slug, such as "guard_on_data".
    family: str
    # The line that matched, with single spaces.
    line: str
    # The symbols that the message is about, in its order.
    symbols: tuple[str, ...] = ()
    groups: Mapping[str, str] = field(default_factory=dict)
    # False when errors of other kinds use the same words, and nothing else in the text settles it.
    certain: bool = True
    # The words within `line` that identify the family.
    marker: str = ""


@dataclass(frozen=True)
class Located:
    """A match, and the part of the text that it came from."""

    match: Match
    raised: Raised
    chain: Chain


@dataclass(frozen=True)
class Reading:
    located: list[Located]
    unrecognised: list[Chain]
    # The whole text, cleaned.
    lines: list[str]


def classify(text: str, *, text_only: bool = False) -> Match | None:
    """The family of an exception's "Type: message" or of a traceback; None when it is not known.

    Of several errors, the first that concerns shapes is taken. `text_only` says that no trace will be asked.
    """
    reading = _best_reading(text, _WORDINGS if text_only else _FOR_TRACES)
    matches = [located.match for located in reading.located if not BY_SLUG[located.match.family].by_look]
    return min(matches, key=precedence, default=None)


def precedence(match: Match) -> int:
    """A specialization in a log is no failure, so it follows those."""
    return {"not_shape": 1, "specialization": 2}.get(match.kind, 0)


def read(text: str) -> Reading:
    """Every error that is recognised, in the order of the text."""
    return _best_reading(text, _WORDINGS)


def _best_reading(text: str, wordings: _Wordings) -> Reading:
    lines = clean(text)
    reading = _read(lines, wordings)
    # A short paste has too few lines to show that it was wrapped.
    for wrap in (Wrap.WITHIN_WORDS, Wrap.BETWEEN_WORDS, Wrap.ANYWHERE):
        if _firmness(reading) < _CERTAIN and (joined := clean(text, wrap)) != lines:
            reading = max(reading, _read(joined, wordings), key=_firmness)
    return reading


def _firmness(reading: Reading) -> int:
    matches = [each.match for each in reading.located]
    if any(match.certain for match in matches):
        return _CERTAIN
    return bool(matches) + any(
        each.kind != "not_shape" and not BY_SLUG[each.family].by_look for each in matches
    )


def _read(lines: list[Line], wordings: _Wordings) -> Reading:
    chains, loose = parse(lines)
    found, unrecognised = [], []
    for chain in chains:
        if located := _in_chain(chain, wordings):
            found.append(located)
        else:
            unrecognised.append(chain)
    if any(_Context.of(chain).tracing for chain in unrecognised):
        # A launcher's or a server's own exception only follows from the one that is not known.
        found = [each for each in found if each.match.family != ORDINARY.slug]
    if all(each.match.kind == "not_shape" or BY_SLUG[each.match.family].by_look for each in found):
        # With no exception to delimit them, two wordings of a kind are likely to be one error.
        kinds: dict[str, Located] = {}
        for match in _matches(loose, _Context.of([loose]), wordings):
            if match.kind != "not_shape" or not chains:
                kinds.setdefault(match.kind, Located(match, loose, [loose]))
        certain = [located for located in kinds.values() if located.match.certain]
        if any(each.match.kind not in ("specialization", "recompile") for each in certain):
            found = [each for each in found if not _is_guess(each.match)]
        found += certain or ([] if found else list(kinds.values())[:1])
    chains = unrecognised or [[loose]]
    if not found and (placed := _in_size_code(chains) or _by_raise_statement(chains, wordings)):
        found, unrecognised = [placed], [chain for chain in unrecognised if chain is not placed.chain]
    return Reading(found, unrecognised, [line.text for line in lines])


def _is_guess(match: Match) -> bool:
    """Whether an error that the log names for certain replaces it."""
    return match.family == ORDINARY.slug or (match.kind != "not_shape" and BY_SLUG[match.family].by_look)


def _in_chain(chain: Chain, wordings: _Wordings) -> Located | None:
    context = _Context.of(chain)
    found = [
        Located(match, raised, chain) for raised in chain for match in _matches(raised, context, wordings)[:1]
    ]
    if found:
        # The root comes first, but may be an exception that was caught on the way to the real one.
        known = [each for each in found if not BY_SLUG[each.match.family].by_look] or found
        return min(known, key=lambda located: (located.match.kind == "not_shape", not located.match.certain))
    if context.has_frames and not context.tracing and all(map(_is_ordinary, chain)):
        root = chain[0]
        line = root.message.partition("\n")[0][:_WINDOW]
        return Located(Match(ORDINARY.kind, ORDINARY.slug, line, (), {"error": line}, False), root, chain)
    return None


def _in_size_code(chains: list[Chain]) -> Located | None:
    """An error that is not known by its words, but was raised by torch's code for symbolic sizes, or its sympy."""
    for chain in chains:
        root = chain[0]
        last = next(reversed(root.frames or root.quoted), None)
        # With no message, only an assert shows that the traceback was not cut short.
        if (
            last
            and (last.on_sizes or _in_torchs_sympy(root))
            and (root.type or last.source.startswith("assert "))
        ):
            line = (last.source if last.source.startswith("assert ") else root.lines[0])[:_WINDOW]
            return Located(Match(IN_SIZE_CODE.kind, IN_SIZE_CODE.slug, line, certain=False), root, chain)
    return None


def _by_raise_statement(chains: list[Chain], wordings: _Wordings) -> Located | None:
    """A traceback that has no message, or was cut off before it, may still show the statement that raised."""
    for chain in chains:
        for raised in (each for each in chain if not each.type or each.lines[0] == each.type):
            sources = (each.source for each in (*raised.frames, *raised.quoted))
            text = "\n".join(each for each in sources if each.startswith(("raise ", "assert ")))
            for family, wording in wordings:
                if wording.needs is Needs.NOTHING and (marker := wording.marker.search(text)):
                    return Located(_match(family, wording, marker, certain=False), raised, chain)
    return None


def _in_torchs_sympy(raised: Raised) -> bool:
    """Whether sympy raised it, and no frame shows that another program than torch or a converter called sympy."""
    callers = [frame for frame in raised.frames if not frame.sympy]
    from_torch = not callers or callers[-1].compiler or callers[-1].converter
    return bool(raised.frames) and raised.frames[-1].sympy and from_torch


def _is_ordinary(raised: Raised) -> bool:
    whole = bool(raised.frames and raised.frames[-1].line)
    return whole and raised.type in _ORDINARY_TYPES and not _SHAPE_TALK.search(raised.lines[0])


@dataclass(frozen=True)
class _Context:
    has_frames: bool
    tracing: bool

    @classmethod
    def of(cls, chain: Chain) -> _Context:
        frames = [frame for raised in chain for frame in raised.frames]
        tracing = any(frame.compiler or frame.converter for frame in frames) or any(
            _TRACING.search(raised.message) or _in_torchs_sympy(raised) for raised in chain
        )
        return cls(bool(frames), tracing)


def _matches(raised: Raised, context: _Context, wordings: _Wordings) -> list[Match]:
    """Best first: specific wordings before loose ones, then by position."""
    ranked = []
    for order, (family, wording) in enumerate(wordings):
        marker = wording.marker.search(raised.message)
        if marker and (certain := _supported(wording.needs, raised, context)) is not None:
            match = _match(family, wording, marker, certain and not wording.loose)
            ranked.append(((family.by_look, wording.loose, marker.start(), order), match))
    return [match for _, match in sorted(ranked, key=lambda entry: entry[0])]


def _supported(needs: Needs, raised: Raised, context: _Context) -> bool | None:
    """True when the surroundings confirm a wording, False when they are silent, None when they deny it."""
    innermost = raised.frames[-1] if raised.frames else None
    if needs is Needs.NOTHING:
        return True
    if needs is Needs.GENERATED_CODE:
        return False if innermost is None else innermost.generated or None
    if needs is Needs.TRACING:
        return context.tracing or None
    if innermost and (innermost.generated or _SIZES.search(innermost.source)):
        return True
    if context.tracing:
        return bool(symbols_in(raised.message)) or bool(innermost and "sym" in innermost.file)
    return None if context.has_frames else False


def _match(family: Family, wording: Wording, marker: re.Match[str], certain: bool) -> Match:
    text = marker.string
    groups = marker.groupdict()
    end = marker.end()
    if details := wording.details.match(text, end, end + _WINDOW):
        groups |= details.groupdict()
        end = details.end()
    pieces = {name: " ".join(value.split()) for name, value in groups.items() if value and value.strip()}
    start = max(text.rfind("\n", 0, marker.start() + 1) + 1, marker.start() - _WINDOW)
    rest = text[end : end + _WINDOW].partition("\n")[0]
    line = " ".join((text[start:end] + rest).split())
    words = " ".join(marker[0].split())
    about = pieces.get("symbol") or pieces.get("expression") or " ".join(pieces.values())
    return Match(family.kind, family.slug, line, symbols_in(about or line), pieces, certain, words)
