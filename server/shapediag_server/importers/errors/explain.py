"""Says what an error text means, what can be read from it, and what is only probable."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1.report_pb2 import Finding
from shapediag_server.importers.errors import clues, recompile_log
from shapediag_server.importers.errors.recorded import findings_for, tie, tie_recompiles
from shapediag_server.importers.errors.wording import spoken
from shapediag_server.torchtext.messages.classify import Located, Reading, read
from shapediag_server.torchtext.messages.families import BY_SLUG
from shapediag_server.torchtext.messages.pasted import decode

_SYMBOL_ORIGINS = {
    "s": "a dynamic size or int of an input",
    "u": "known only at run time",
}


def explain(text: str | bytes, trace: Trace | None = None) -> list[Finding]:
    """One finding for each distinct error, those about shapes first; none when nothing is recognised.

    With a trace that holds the same error, the trace's own findings are returned in its place.
    Raises UnreadableTextError for binary data.
    """
    reading = read(decode(text) if isinstance(text, bytes) else text)
    recompiles = recompile_log.findings(reading.lines)
    errors = _distinct(reading.located)
    if recompiles:
        if any(error.match.family == "recompile_limit" and error.raised.type for error in errors):
            recompiles[0].severity = "error"
        errors = [error for error in errors if error.match.kind != "recompile"]
    findings: list[Finding] = []
    for error in sorted(errors, key=lambda error: error.match.kind == "not_shape"):
        finding = _finding(error, reading, alone=len(errors) == 1)
        if trace is not None:
            findings += tie(finding, error, trace)
            continue
        if finding.kind != "not_shape":
            finding.help.append(_trace_command(error))
        findings.append(finding)
    if trace is not None:
        findings += [finding for chain in reading.unrecognised for finding in findings_for(chain, trace)]
    for finding in recompiles:
        if errors and finding.severity == "note":
            continue
        if trace is not None:
            findings += tie_recompiles(finding, trace)
            continue
        finding.help.append(_trace_command(None))
        findings.append(finding)
    findings = list({finding.SerializeToString(deterministic=True): finding for finding in findings}.values())
    if findings and reading.unrecognised and trace is None:
        other = spoken(reading.unrecognised[-1][-1].lines[0], 100)
        findings[0].notes.append(f"the text also holds an error that is not recognised: {other}")
    return findings


def _distinct(errors: list[Located]) -> list[Located]:
    """Each rank prints the same error, and torch logs some errors before it raises them."""
    by_message: dict[tuple[object, ...], dict[tuple[str, int] | None, Located]] = {}
    for error in errors:
        match = error.match
        details = tuple(sorted(match.groups.items())) or (
            match.marker if match.kind != "not_shape" else match.line
        )
        frames, _ = clues.user_frames(error)
        places = by_message.setdefault((match.family, details), {})
        places[(frames[-1].file, frames[-1].line) if frames else None] = error
    return [
        error
        for places in by_message.values()
        for where, error in places.items()
        if where or len(places) == 1
    ]


def _finding(error: Located, reading: Reading, *, alone: bool) -> Finding:
    match = error.match
    family = BY_SLUG[match.family]
    groups = {name: spoken(value) for name, value in {**clues.extra_groups(error), **match.groups}.items()}
    finding = Finding(
        kind=family.kind,
        severity="error",
        title=_fill(family.titles, groups)[0],
        mechanism=family.slug,
        basis="recorded" if match.certain and not family.probable else "inferred",
        notes=[family.meaning, *_fill(family.reads, groups)],
        help=family.help,
    )
    if not error.raised.type and (reading.unrecognised or family.kind == "recompile"):
        # Found in a log, while the program went on or ended for another reason.
        finding.severity = "warning"
    clues.add_places(finding, error)
    if family.kind == "constraint_violation":
        clues.add_violations(finding, error)
    elif family.kind == "data_dependent":
        clues.add_data_dependent(finding, error)
    if family.kind != "not_shape":
        clues.add_operator(finding, error)
    if alone:
        # With several errors, a printed graph could belong to any of them.
        clues.add_births(finding, match.symbols, reading.lines)
    for letter, origin in _SYMBOL_ORIGINS.items():
        named = [symbol for symbol in match.symbols[:6] if symbol[0] == letter and symbol in finding.title]
        if named and family.kind not in ("unknown_symbol", "data_dependent"):
            finding.notes.append(f"{', '.join(named)}: {origin}")
    if not groups or (family.kind == "not_shape" and "error" not in groups):
        finding.notes.append(f"the text says: {spoken(match.line, 200)}")
    if family.probable:
        finding.notes.append(f"probably: {family.probable}")
    if not match.certain and family.kind != "not_shape":
        finding.title = f"possibly: {finding.title}"
        finding.notes.append("these words are not specific, so the text alone does not prove the kind")
    return finding


def _fill(templates: Iterable[str], groups: Mapping[str, str]) -> list[str]:
    filled = []
    for template in templates:
        try:
            filled.append(template.format_map(groups))
        except KeyError:
            continue
    return filled


def _trace_command(error: Located | None) -> str:
    frames = error.chain[-1].frames if error else []
    script = next((frame for frame in frames[:1] if frame.function == "<module>"), None)
    known = script and script.file.endswith(".py") and not script.library and not script.torch
    target = shlex.quote(script.file) if script and known else "YOUR_SCRIPT.py"
    return f"for the line that caused it, record a trace: shapediag trace {target}"
