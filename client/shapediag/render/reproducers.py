"""The answer of `repro`, for a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from shapediag.render.repairs import add_remaining
from shapediag.render.terminal import add_line, counted
from shapediag_proto.v1 import repro_pb2 as out

_OUTCOMES = {"same": "the same problem", "passes": "passes"}
_MOST_SHOWN, _MOST_DETAIL = 30, 100


def reproducer_text(answer: out.Reproducer, written: Sequence[Path] = ()) -> Text:
    text = Text()
    add_remaining(text, [answer.finding] if answer.HasField("finding") else [], "finding")
    if not answer.script:
        is_failure = answer.verdict == "failed"
        add_line(
            text,
            ("no reproducer", "bold red") if is_failure else ("no finding", "bold"),
            f": {answer.reason}",
        )
        text.rstrip()
        return text
    if answer.lines <= _MOST_SHOWN or not written:
        add_line(text)
        for line in answer.script.replace("\n\n\n", "\n\n").splitlines():
            add_line(text, f"    {line}".rstrip())
        add_line(text)
    add_line(
        text,
        ("reproduced", "bold green"),
        f": with plain torch {answer.torch_version}, in a fresh process, it {answer.confirmed}",
    )
    grouped: dict[str, list[str]] = {}
    for each in answer.ablations:
        grouped.setdefault(_OUTCOMES.get(each.outcome) or each.detail[:_MOST_DETAIL], []).append(each.way)
    for outcome, ways in grouped.items():
        add_line(text, f"  {', '.join(ways)}: {outcome}")
    if answer.conclusion:
        add_line(text, ("whose fault", "bold"), f": {answer.conclusion}")
    for note in answer.notes:
        add_line(text, ("note", "bold"), f": {note}")
    if written:
        add_line(
            text,
            f"wrote {' and '.join(map(str, written))} ({counted(answer.lines, 'line')} of code); nothing was sent",
        )
    text.rstrip()
    return text
