"""Reports for a terminal, in the manner of rustc. Text is appended as it is, never read as markup."""

from __future__ import annotations

import itertools
import os
import re
import shlex
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.text import Text

from shapediag_proto.errors import printable
from shapediag_proto.v1 import report_pb2 as out

_COLOURS = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
_GUTTER = "bold blue"
_MAX_IN_FULL = 4
_MAX_TITLES = 4
_MAX_EXPORTS = 4
_MAX_SOURCE = 110
_CHANGED = "(the source changed while the program ran)"
_INSTALLED = re.compile(r".*[\\/](?:site|dist)-packages[\\/]")


def add_line(text: Text, *parts: str | tuple[str, str]) -> None:
    """Append a line. A trace may come from anywhere, so control characters in it are not passed on."""
    for part in parts:
        words, style = (part, "") if isinstance(part, str) else part
        text.append(printable(words), style or None)
    text.append("\n")


def short_path(path: str) -> str:
    try:
        here = os.getcwd().rstrip(os.sep) + os.sep
    except OSError:
        here = ""
    return _INSTALLED.sub("", path).removeprefix(here)


def where(place: out.Place) -> str:
    return f"{short_path(place.file)}:{place.line}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _excerpts(
    text: Text, steps: Sequence[tuple[out.Place, str, str]], first: out.Place | None = None
) -> None:
    """Source lines with their notes. Each step is a place, a note and the mark that underlines it."""
    width = max((len(str(place.line)) for place, _, _ in steps), default=1)
    file = None
    for (path, line), group in itertools.groupby(steps, lambda step: (step[0].file, step[0].line)):
        on_line = list(group)
        place = on_line[0][0]
        if not path:
            for _, note, _ in on_line:
                add_line(text, (f"{'':>{width}} = ", _GUTTER), note)
            continue
        if path != file:
            shown = first if file is None and first is not None and first.file == path else place
            function = f" in {shown.function}" if shown.function and shown.function != "<module>" else ""
            add_line(
                text, (f"{'':>{width}}{'-->' if file is None else ':::'} ", _GUTTER), where(shown), function
            )
            file = path
        source = place.source.replace("\t", " ").rstrip()
        if not source and not place.source_changed:
            for _, note, _ in on_line:
                add_line(text, (f"{line:>{width}} = ", _GUTTER), note)
            continue
        indent = len(source) - len(source.lstrip())
        add_line(
            text,
            (f"{line:>{width}} | ", _GUTTER),
            source[indent : indent + _MAX_SOURCE] or _CHANGED,
        )
        for each, note, mark in on_line:
            start, end = (
                (each.column, each.end_column)
                if each.end_column
                else (indent, len(source.partition("  # ")[0]))
            )
            start, end = max(min(start, indent + _MAX_SOURCE), indent), min(end, indent + _MAX_SOURCE)
            offset, length = cell_len(source[indent:start]), max(cell_len(source[start:end]), 1)
            style, gutter = "bold" if mark == "^" else "", (f"{'':>{width}} | ", _GUTTER)
            if offset + length + len(note) <= 110:
                add_line(text, gutter, " " * offset, (f"{mark * length} {note}", style))
            elif mark == "^":
                add_line(text, gutter, " " * offset, (mark * length, style))
                add_line(text, gutter, (note, style))
            else:
                add_line(text, gutter, f"- {note}")


def _headline(text: Text, finding: out.Finding, suffix: str = "") -> None:
    add_line(
        text,
        (f"{finding.severity}[{finding.kind}]", _COLOURS.get(finding.severity, "bold")),
        (f": {finding.title}", "bold"),
        suffix,
    )


def labelled_help(finding: out.Finding) -> list[tuple[str, str]]:
    """The lines after the first go on from it, so only that one says that none was tried."""
    return [("help" if position else "help (untried)", line) for position, line in enumerate(finding.help)]


def qualifier(finding: out.Finding) -> str:
    return f" ({finding.basis})" if finding.basis in ("inferred", "assumed") else ""


def _finding(text: Text, finding: out.Finding) -> None:
    _headline(text, finding, qualifier(finding))
    cause = finding.cause if finding.HasField("cause") else None
    steps = [(step.place, step.note, "-") for step in finding.related]
    if cause is not None:
        steps.insert(0, (cause, finding.cause_note, "^"))
    files = list(dict.fromkeys(place.file for place, _, _ in steps))
    _excerpts(text, sorted(steps, key=lambda step: (files.index(step[0].file), step[0].line)), cause)
    for line in finding.notes:
        add_line(text, ("note", "bold"), f": {line}")
    for label, line in labelled_help(finding):
        add_line(text, (label, "bold green"), f": {line}")


def findings_text(findings: Iterable[out.Finding], *, verbose: bool = True) -> Text:
    """Unless `verbose`, only the first few problems come in full, and the rest and the notes as titles."""
    text, findings = Text(), list(findings)
    problems = [each for each in findings if each.severity != "note"]
    in_full = findings if verbose else problems[:_MAX_IN_FULL]
    for finding in in_full:
        _finding(text, finding)
        add_line(text)
    rest = findings[len(in_full) :]
    shown = max(len(problems) - len(in_full), 0) + _MAX_TITLES
    for finding in rest[:shown]:
        place = f" ({where(finding.cause)})" if finding.HasField("cause") else ""
        _headline(text, finding, place + (qualifier(finding) if finding.assumptions else ""))
    if rest[shown:]:
        add_line(text, f"and {counted(len(rest[shown:]), 'more note')}")
    if rest:
        add_line(text)
    text.rstrip()
    return text


def _compile(text: Text, compiled: out.CompileSummary) -> None:
    outcome = "" if compiled.outcome == "ok" else f", {compiled.outcome}"
    add_line(
        text,
        (f"{compiled.id} {compiled.function}", "bold"),
        f": {compiled.reason} ({compiled.seconds:.1f} s{outcome})",
    )
    for symbol in compiled.symbols:
        fate = f"{symbol.name} == {symbol.became}" if symbol.became else symbol.range
        shared = f", shared with {', '.join(symbol.shared_with)}" if symbol.shared_with else ""
        add_line(text, (f"  {symbol.symbol:<8}", "dim"), fate, shared)
    for guard in compiled.guards:
        place = where(guard.location) if guard.HasField("location") else "no line"
        condition = guard.text if len(guard.text) <= 100 else guard.text[:97] + "..."
        origin = guard.heuristic or guard.origin
        add_line(text, (f"  {guard.id:<8} ", "dim"), condition, (f"  {place}, {origin}", "dim"))
    for kernel in compiled.kernels:
        arguments = ", ".join(f"{each.name}={each.value}" for each in kernel.arguments)
        lines = ", ".join([*map(where, kernel.lines), *(["backward"] if kernel.backward else [])])
        add_line(text, ("  kernel   ", "dim"), f"{kernel.name}({arguments})", (f"  {lines}", "dim"))
    for step in compiled.graph_breaks:
        add_line(text, f"  graph break at {where(step.place)}: {step.note}")


def simulation_notice(text: Text, device: str, assumptions: Iterable[str]) -> None:
    add_line(text, ("simulated", _COLOURS["warning"]), f" for {device}; nothing ran on a GPU. Assumed:")
    for assumption in assumptions:
        add_line(text, f"  - {assumption}")


def provenance_notice(text: Text, report: out.Report) -> None:
    """Say what is missing from a trace, and what in it was not really run."""
    if report.origin == "simulated":
        simulation_notice(text, report.device, report.assumptions)
    if not report.complete:
        add_line(text, ("incomplete trace", _COLOURS["warning"]), ", so there may be more to find:")
        for gap in report.gaps:
            add_line(text, f"  - {gap}")


def accepted_words(exported: out.ExportSummary, verbose: bool = False) -> str:
    inputs = [f"{each.name}=[{']['.join(each.sizes)}]" for each in exported.inputs]
    shown = inputs[: None if verbose else _MAX_EXPORTS]
    words = ", ".join(shown) + (f" and {len(inputs) - len(shown)} more" if inputs[len(shown) :] else "")
    conditions = " and ".join(exported.conditions)
    if len(conditions) > 80 and not verbose:
        return f"{words}, under {counted(len(exported.conditions), 'condition')} that `shapediag sizes` lists"
    return (words or "no tensor") + (conditions and f", where {conditions}")


def verdict(report: out.Report) -> list[str]:
    """How it ended, what was found in what was checked, and what was not checked."""
    ended = {
        "error": "the program failed",
        "timeout": "the program timed out",
        "crashed": "the program did not finish",
    }
    problems = report.rank_differences or any(each.severity != "note" for each in report.findings)
    clean = report.outcome == "ok" and not problems and not report.unchecked
    counts = [
        counted(number, severity)
        for severity in _COLOURS
        if (number := sum(each.severity == severity for each in report.findings))
    ]
    parts = [
        f"no shape problems in {' or '.join(report.checked)}" if clean else ended.get(report.outcome, ""),
        ", ".join(counts),
        f"not checked: {', '.join(report.unchecked)}" if report.unchecked else "",
    ]
    return [each for each in parts if each]


def report_text(report: out.Report, *, verbose: bool = False, args: Sequence[str] = ()) -> Text:
    """`args` are the program's, which no report holds."""
    text = findings_text(report.findings, verbose=verbose)
    if text:
        text.append("\n\n")
    for purpose, command in (
        ("to try the help", report.fix_command),
        ("for a script to report", report.repro_command),
    ):
        if command:
            whole = command.removesuffix("ARGS") + shlex.join(args) if args else command
            add_line(text, (purpose, "bold green"), f": {whole}")
    for compiled in report.compiles if verbose else ():
        _compile(text, compiled)
        add_line(text)
    for exported in report.exports[: None if verbose else _MAX_EXPORTS]:
        add_line(
            text,
            (f"{exported.id} {exported.function}", "bold"),
            f" {'holds for' if exported.unchecked_in else 'accepts'} {accepted_words(exported, verbose)}",
            exported.unchecked_in and f"; other sizes are not refused by {exported.unchecked_in}",
            f"; 1 is not refused either for {', '.join(exported.runs_at_one[:_MAX_EXPORTS])}"
            * bool(exported.runs_at_one),
        )
    if report.exports[_MAX_EXPORTS:] and not verbose:
        add_line(
            text,
            f"and {counted(len(report.exports) - _MAX_EXPORTS, 'more export')}; `shapediag sizes` has all",
        )
    if report.rank_differences:
        add_line(
            text, ("the ranks' guards differ", _COLOURS["warning"]), ", so they may not run the same graphs:"
        )
        for step in report.rank_differences:
            add_line(text, f"  - {step.note}", f" ({where(step.place)})" if step.place.file else "")
    provenance_notice(text, report)
    if not report.compiles:
        summary = "no compile was recorded"
    else:
        guards, breaks = (
            sum(len(each.guards) for each in report.compiles),
            sum(len(each.graph_breaks) for each in report.compiles),
        )
        summary = f"{counted(len(report.compiles), 'compile')}, {counted(guards, 'shape guard')}"
        kernels = sum(len(each.kernels) for each in report.compiles)
        summary += f", {counted(kernels, 'Triton kernel')}" if kernels else ""
        summary += f" in {len(report.processes)} other processes" if len(report.processes) > 1 else ""
        summary += f", {counted(breaks, 'graph break')}" if breaks else ""
    if report.compiles and report.outcome == "ok" and not report.compared_results:
        add_line(text, ("no results were compared; `shapediag check` compares them with eager mode", "dim"))
    if not report.compiles and report.outcome == "ok":
        add_line(
            text,
            ("to export a model that it calls in eager mode: shapediag export TARGET -o NAME.pt2", "dim"),
        )
    add_line(text, ("; ".join([summary, *verdict(report)]), "bold"))
    text.rstrip()
    return text


def provenance_text(provenance: out.Provenance) -> Text:
    text = Text()
    for history in provenance.histories:
        add_line(text, (f"[{history.compile}] " if history.compile else "", _GUTTER), (history.title, "bold"))
        for key, group in itertools.groupby(history.steps, lambda step: (step.place.file, step.place.line)):
            steps = list(group)
            if key[0]:
                add_line(
                    text,
                    (f"  {where(steps[0].place)}  ", _GUTTER),
                    _CHANGED
                    if steps[0].place.source_changed
                    else steps[0].place.source.strip()[:_MAX_SOURCE],
                )
            for step in steps:
                add_line(text, f"    {step.note}")
        if history.omitted:
            add_line(text, (f"  and {counted(history.omitted, 'more step')}", "dim"))
        add_line(text)
    if provenance.simulated:
        simulation_notice(text, provenance.simulated, provenance.assumptions)
    text.rstrip()
    return text
