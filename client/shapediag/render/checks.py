"""The answer of `check`, for a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text

from shapediag.render.repairs import VERDICT_STYLES, add_remaining
from shapediag.render.terminal import add_line, counted, findings_text
from shapediag_proto.v1 import repair_pb2, trace_pb2

_MOST_SIZES, _MOST_VALUES = 3, 8


def check_text(check: repair_pb2.Check) -> Text:
    text = Text()
    wrong = [each for each in check.findings if each.kind == "wrong_result"]
    if wrong:
        text.append(findings_text(wrong, verbose=False) + "\n\n")
    agreed = (
        f"{counted(check.calls_agreed, 'call')} give{'s' * (check.calls_agreed == 1)} eager mode's results"
    )
    summary = f"{counted(len(wrong), 'wrong result')}; {agreed}" if wrong else check.reason or agreed
    add_line(text, (check.verdict, VERDICT_STYLES[check.verdict]), f": {summary}")
    for size in [each for each in check.sizes if each.wrong][:_MOST_SIZES]:
        add_line(text, f"  {size_words(size)}")
    if check.checked:
        add_line(text, f"  checked: {'; '.join(check.checked)}")
    for each in check.failures:
        add_line(text, ("  unlike eager mode", "bold yellow"), f": {each}")
    for each in check.unchecked:
        add_line(text, f"  not checked: {each}")
    add_remaining(text, [each for each in check.findings if each.kind != "wrong_result"], "also")
    text.rstrip()
    return text


def size_words(size: trace_pb2.CheckedSize) -> str:
    """x.shape[0] is wrong at 97 to 4097, and right at 1 to 96"""
    tried = sorted({*size.right, *size.wrong, *size.failing})
    parts = (("is wrong", size.wrong), ("is right", size.right), ("fails", size.failing))
    return f"{size.name} " + "; ".join(
        f"{verb} at {_runs(values, tried)}" for verb, values in parts if values
    )


def _runs(values: Sequence[int], tried: Sequence[int]) -> str:
    """Three or more that were tried in a row are given by their ends."""
    runs: list[list[int]] = [[]]
    for each in tried:
        if each in values:
            runs[-1].append(each)
        elif runs[-1]:
            runs.append([])
    said = [
        ", ".join(map(str, run))
        if len(run) < 3
        else f"{run[0]} to {run[-1]}" + f" ({len(run)} tried)" * (run[-1] - run[0] >= len(run))
        for run in runs
        if run
    ]
    return ", ".join(said[:_MOST_VALUES]) + ", ..." * (len(said) > _MOST_VALUES)
