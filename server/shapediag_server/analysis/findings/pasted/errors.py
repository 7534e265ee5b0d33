"""Says what one error's text means, what can be read from it, and what is only probable."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from shapediag_server.analysis.findings import catalog
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Inference, Part, Step, compose
from shapediag_server.analysis.findings.pasted import places
from shapediag_server.analysis.findings.pasted.layouts import layout_details
from shapediag_server.analysis.findings.pasted.violations import Details, violation_details
from shapediag_server.analysis.findings.suggestions import Advice
from shapediag_server.torchtext import symbols
from shapediag_server.torchtext.messages import clues
from shapediag_server.torchtext.messages.classify import Located, Match, Reading
from shapediag_server.torchtext.messages.spelling import spoken
from shapediag_server.torchtext.messages.tracebacks import Frame

_SYMBOL_ORIGINS = {
    "s": "a dynamic size or int of an input",
    "u": "known only at run time",
}
_UNSPECIFIC = "these words are not specific, so the text alone does not prove the kind"


def diagnosis(error: Located, reading: Reading, *, alone: bool) -> Diagnosis:
    match = error.match
    entry, on_shapes = catalog.PASTED[match.kind, match.family], match.kind != "not_shape"
    groups, details = _groups(error), _details(error)
    title = details.title or _filled(entry.titles, groups)[0]
    operator = clues.operator(error.chain) if on_shapes else ""
    title_quotes = bool(groups) if on_shapes else "error" in groups
    doubtful = on_shapes and not match.certain
    probable = "" if details.is_unusual else entry.probable
    # Found in a log, while the program went on or ended for another reason.
    outlived = not error.raised.type and (
        reading.unrecognised or match.kind in ("recompile", "specialization")
    )
    return compose(
        match.kind,
        match.family,
        f"possibly: {title}" if doubtful else title,
        # With several errors, a printed graph could belong to any of them.
        _births(match, reading.lines) if alone else None,
        details.steps or places.surfaced(clues.user_stack(error.chain)),
        entry.meaning,
        _filled(entry.reads, groups),
        details.parts,
        operator and f"torch was tracing or running {operator}",
        _origins(match, title),
        None if title_quotes else f"the text says: {spoken(match.line, 200)}",
        probable and (f"probably: {probable}", Inference("the text does not prove the usual cause")),
        _UNSPECIFIC if doubtful else None,
        None if match.certain else Inference(_UNSPECIFIC),
        None if details.is_unusual else entry.suggestions,
        severity="warning" if outlived else "error",
    )


def _groups(error: Located) -> dict[str, str]:
    groups = dict(error.match.groups)
    if error.match.kind == "division_by_zero" and (division := clues.zero_division(error.chain)):
        groups.setdefault("expression", division)
    return {name: spoken(value) for name, value in groups.items()}


def _filled(templates: Iterable[str], groups: Mapping[str, str]) -> list[str]:
    filled = []
    for template in templates:
        try:
            filled.append(template.format_map(groups))
        except KeyError:
            continue
    return filled


def _details(error: Located) -> Details:
    if error.match.kind == "constraint_violation":
        return violation_details(error)
    if error.match.family == "assert_size_stride":
        return layout_details(error)
    if error.match.kind == "specialization":
        return Details(steps=_specializing_line(error.match.groups))
    if error.match.family == "unbound_in_generated_code" and "f" in "".join(error.match.symbols[:1]):
        advice = Advice("keep that number in a tensor, and compute with the tensor")
        return Details(
            ["that symbol is a Python float, from an input or from item()", advice], is_unusual=True
        )
    return Details(_hints(error) if error.match.kind == "data_dependent" else None)


def _specializing_line(groups: Mapping[str, str]) -> Cause | None:
    # Without a source line, torch may be naming its own frame.
    if "code" not in groups:
        return None
    frame = Frame(groups["file"], int(groups["line"]), groups["function"], groups["code"])
    return None if frame.torch else Cause(places.place(frame), "torch attributes the guard to this line")


def _hints(error: Located) -> Iterator[Part]:
    message = error.chain[-1].message + "\n" + error.raised.message
    yield [f"{symbol} is {name}" for symbol, name in clues.variable_names(message).items()][:4]
    if checks := clues.suggested_checks(message):
        yield Advice("add whichever is true of torch's suggestions: " + "; ".join(checks[:2]))


def _births(match: Match, lines: list[str]) -> Iterator[Step]:
    for birth in clues.births(list(filter(symbols.is_unbacked, match.symbols[:4])), lines):
        yield Step(places.place(birth.frame), f"{birth.symbol} first appears here, from {birth.operator}")


def _origins(match: Match, title: str) -> Iterator[str]:
    if match.kind in ("unknown_symbol", "data_dependent"):
        return
    for letter, origin in _SYMBOL_ORIGINS.items():
        if named := [symbol for symbol in match.symbols[:6] if symbol[0] == letter and symbol in title]:
            yield f"{', '.join(named)}: {origin}"
