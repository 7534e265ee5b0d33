"""The answer of `export`, for a terminal."""

from __future__ import annotations

from rich.text import Text

from shapediag.render.terminal import add_line, counted, findings_text, short_path, where
from shapediag_proto.v1 import export_pb2 as out

_MOST_CALLS, _MOST_INPUTS, _MOST_REASON = 4, 8, 160


def export_text(answer: out.Export) -> Text:
    text = Text()
    if answer.verdict == "failed":
        if answer.findings:
            text.append(findings_text(answer.findings[:1], verbose=False) + "\n\n")
        add_line(text, ("failed", "bold red"), f": {answer.reason}")
        for each in answer.notes:
            add_line(text, ("note", "bold"), f": {each}")
        add_line(text, "nothing was written")
        text.rstrip()
        return text
    for call in answer.calls[:_MOST_CALLS]:
        _call(text, answer.model, call)
    if answer.calls[_MOST_CALLS:]:
        add_line(
            text,
            f"and {counted(len(answer.calls) - _MOST_CALLS, 'other way')} to call it, which the script declares",
        )
    *files, script = map(short_path, answer.files)
    for found in answer.findings[:2]:
        add_line(
            text, ("limited by", "bold yellow"), f" {where(found.cause)}: {found.cause_note or found.title}"
        )
    for each in answer.edits:
        add_line(
            text, ("edit", "bold"), f": {each} ({script} applies it in memory; no file of yours is changed)"
        )
    for each in answer.notes:
        add_line(text, ("note", "bold"), f": {each}")
    style = "bold green" if answer.verdict == "exported" else "bold yellow"
    refuses = "it refuses the sizes named above; " * (answer.verdict == "narrowed")
    agreed = f"{counted(answer.calls_agreed, 'call')} give{'s' * (answer.calls_agreed == 1)}"
    add_line(text, (answer.verdict, style), f": {refuses}{agreed} eager mode's results")
    for each in answer.checked:
        add_line(text, f"  checked {each}")
    add_line(text, f"wrote {', '.join(files)} and {script}")
    add_line(text, f"  its load({files[0]!r}) returns a function that takes the arguments of {answer.model}")
    text.rstrip()
    return text


def _call(text: Text, model: str, call: out.ExportedCall) -> None:
    programs = f", as {call.programs} programs" * (call.programs > 1)
    add_line(text, (".".join(filter(None, (model, call.module))), "bold"), f" takes{programs}")
    for each in call.inputs[:_MOST_INPUTS]:
        add_line(text, f"  {each}")
    if call.inputs[_MOST_INPUTS:]:
        add_line(text, f"  and {len(call.inputs) - _MOST_INPUTS} more")
    for each in call.also:
        add_line(text, f"  or with {each}")
    whose = "eager mode accepts " * bool(call.narrowings)
    for size in call.sizes:
        span = f"{size.min} to {size.max}" if size.HasField("max") else f"{size.min} or more"
        steps = f", in steps of {size.step}" * (size.step > 1)
        compared = f"the export was compared from {size.least_compared} to {size.largest_compared}"
        add_line(text, f"  {size.name}: {whose}{span}{steps}; {compared}")
    for narrowing in call.narrowings:
        sizes = ", ".join(f"{each.name}={narrowing.sizes[each.name]}" for each in call.sizes)
        reason = (
            narrowing.reason[: _MOST_REASON - 3] + "..."
            if len(narrowing.reason) > _MOST_REASON
            else narrowing.reason
        )
        add_line(text, ("  unlike eager mode", "bold yellow"), f", it refuses {sizes}: {reason}")
