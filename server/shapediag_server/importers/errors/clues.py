"""What else an error text holds: the user's lines, the operator, and torch's own suggestions."""

from __future__ import annotations

import re

from shapediag_proto.v1.report_pb2 import Finding
from shapediag_server.importers.errors.wording import place, spoken, step
from shapediag_server.torchtext.messages.classify import Located, symbols_in
from shapediag_server.torchtext.messages.tracebacks import Frame, read_frames

_OPERATOR = re.compile(
    r"call_(?:function|method|module) (?:<(?:built-in )?(?:function|method) )?(?P<traced>[\w.]{1,100})"
    r"|While executing %[^\n]{0,200}?target=(?P<executed>[\w.]{1,100})"
)
_ZERO_DIVISOR = re.compile(r"function (?P<op>mod|floordiv|truediv)>\(\*\((?P<left>[^\n]{1,100}?), 0\)")
_SIGNS = {"mod": "%", "floordiv": "//", "truediv": "/"}
_CAUSED_BY = re.compile(
    r"Caused by: (?:(?P<source>[^\n]{1,300}?) # |\()(?P<file>\S{1,500}):(?P<line>\d{1,8})"
    r" in (?P<function>[\w<>]+)"
)
_GRAPH_COMMENT = re.compile(
    r"\s{0,40}# File: (?P<file>.{1,500}?):(?P<line>\d{1,8}) in (?P<function>\S{1,200}), code: (?P<source>.*)"
)
_GRAPH_NODE = re.compile(r'\s{0,40}\w{1,200}: "(?P<type>[^"]{1,300})" = (?P<operator>[\w.]{1,100})\(')
_REPLACING = re.compile(r"`(?P<symbol>u\d{1,9})` with (?P<name>[^\s,]{1,200})")
_CHECK = re.compile(r"\d\. (torch\._check\(.{1,300}\))$")
_PINNED = re.compile(
    r"You marked (?P<name>.{1,200}?) as dynamic but your code specialized it to be a constant"
    r" \((?P<value>\d+)"
    r"|because (?P<name2>.{1,200}?) was inferred to be a constant \((?P<value2>\d+)"
    r"|guards generated for (?P<name3>.{1,200}?) resulted in a specialized value of (?P<value3>\d+)"
)
_GUARD = re.compile(r"Not all values of (?P<declared>.{1,400}?) satisfy the generated guard (?P<guard>.*)")
_ENTRY = re.compile(r"eval_frame|torch.export.")
_SHOWN_VIOLATIONS = 3


def extra_groups(located: Located) -> dict[str, str]:
    """Pieces for a family's title that only the exceptions around the root hold."""
    if located.match.kind == "division_by_zero":
        for raised in located.chain:
            if found := _ZERO_DIVISOR.search(raised.message):
                return {"expression": f"{found['left']} {_SIGNS[found['op']]} 0"}
    return {}


def add_places(finding: Finding, located: Located) -> None:
    """Where the error surfaced. That is seldom the line to change, so none of it becomes the cause."""
    frames, note = user_frames(located)
    if not frames:
        return
    own = next((frame for frame in reversed(frames) if not frame.library), None)
    if own and own is not frames[-1]:
        finding.related.append(step(own, "your nearest frame"))
    finding.related.append(step(frames[-1], note))


def user_frames(located: Located) -> tuple[list[Frame], str]:
    """The stack outside torch at the error, outermost first, and what to say of its last frame."""

    def users(frames: list[Frame]) -> list[Frame]:
        # A compiled function's own frame points at its "def", whichever line is running.
        return [
            frame
            for frame in frames
            if frame.line and not frame.torch and not frame.source.startswith("def ")
        ]

    # The frames of code that Dynamo was reading are in the message, since it never ran.
    for raised in reversed(located.chain):
        if quoted := users(read_frames(raised.lines)):
            return quoted, "the error surfaced here"
    for raised in located.chain:
        if frames := users(raised.frames):
            inner = raised.frames[raised.frames.index(frames[-1]) + 1 :]
            entry = any(_ENTRY.search(frame.file) for frame in inner)
            return frames, "this call led to the error" if entry else "the error surfaced here"
    for raised in located.chain:
        if found := _CAUSED_BY.search(raised.message):
            frame = Frame(found["file"], int(found["line"]), found["function"], found["source"] or "")
            # Without a source line, torch names its own frame, by a path inside its package.
            if found["source"] or not frame.file.startswith(("_", "fx/", "nn/", "utils/")):
                return [frame], "the error surfaced here"
    return [], ""


def add_operator(finding: Finding, located: Located) -> None:
    for raised in located.chain:
        if found := _OPERATOR.search(raised.message):
            finding.notes.append(f"torch was tracing or running {found['traced'] or found['executed']}")
            return


def add_births(finding: Finding, symbols: tuple[str, ...], lines: list[str]) -> None:
    """Export prints the graph so far, whose annotations show which line first gave each symbol."""
    pending = {symbol for symbol in symbols[:4] if symbol.startswith("u")}
    births, frame = [], None
    for line in lines:
        if comment := _GRAPH_COMMENT.match(line):
            frame = Frame(comment["file"], int(comment["line"]), comment["function"], comment["source"])
        elif frame and (node := _GRAPH_NODE.match(line)):
            for symbol in sorted(pending.intersection(symbols_in(node["type"]))):
                pending.remove(symbol)
                operator = node["operator"].removeprefix("torch.ops.")
                births.append(step(frame, f"{symbol} first appears here, from {operator}"))
    later = list(finding.related)
    del finding.related[:]
    finding.related.extend([*births, *later])


def add_data_dependent(finding: Finding, located: Located) -> None:
    message = located.chain[-1].message + "\n" + located.raised.message
    names = {found["symbol"]: found["name"] for found in _REPLACING.finditer(message)}
    finding.notes.extend(f"{symbol} is {name}" for symbol, name in list(names.items())[:4])
    checks = [found[1] for line in message.split("\n") if (found := _CHECK.match(line))]
    if checks:
        finding.help.insert(
            0, "torch suggests whichever is true of: " + "; ".join(list(dict.fromkeys(checks))[:2])
        )


def add_violations(finding: Finding, located: Located) -> None:
    lines = [line[:2000] for line in located.raised.message.split("\n")]
    bullets = [line[2:] for line in lines if line.startswith("- ")] or [located.match.line]
    pins = [found for bullet in bullets if (found := _PINNED.search(bullet))]
    guards = [found for bullet in bullets if (found := _GUARD.search(bullet))]
    said = [f"{_pinned_name(pin)} was pinned to {pin[pin.lastindex or 0]}" for pin in pins]
    said += [f"the code needs {spoken(guard['guard'].rstrip('.'))}" for guard in guards]
    said += ["t" + spoken(bullet[1:].rstrip(".")) for bullet in bullets if bullet.startswith("The ")]
    said = list(dict.fromkeys(said))
    if guards:
        declared = guards[0]["declared"].replace(" in the specified range", ", with")
        finding.notes.append(f"declared: {spoken(declared)}")
    finding.notes.extend(said[:_SHOWN_VIOLATIONS])
    if len(said) > _SHOWN_VIOLATIONS:
        finding.notes.append(f"the text lists {len(said) - _SHOWN_VIOLATIONS} more conditions")
    if "Suggested fixes:" in lines:
        after = lines[lines.index("Suggested fixes:") + 1 :][:12]
        if fixes := [line for line in after if re.match(r"\w{1,100} = ", line)]:
            finding.help.insert(0, f"torch suggests declaring: {spoken('; '.join(fixes), 300)}")
    if len(pins) == 1 == len(said):
        finding.title = (
            f"{_pinned_name(pins[0])} is declared dynamic, but the code pins it to {said[0].split()[-1]}"
        )
        finding.notes.remove(said[0])
        _add_pinning_line(finding, located)


def _pinned_name(pin: re.Match[str]) -> str:
    return spoken(pin["name"] or pin["name2"] or pin["name3"])


def _add_pinning_line(finding: Finding, located: Located) -> None:
    """For a pinned size torch prints the user's stack at the moment of the pin."""
    lines = [line.strip() for line in located.raised.lines]
    if "User stack:" not in lines:
        return
    frames = [frame for frame in read_frames(lines[lines.index("User stack:") :]) if not frame.torch]
    if not frames:
        return
    del finding.related[:]
    if frames[-1].function == "<module>":
        # A pin made by the backend comes after tracing, when only the caller is on the stack.
        finding.related.append(step(frames[-1], "this call led to the error"))
        return
    finding.cause.CopyFrom(place(frames[-1]))
    finding.cause_note = "torch reports that the size became constant here"
    own = next((frame for frame in reversed(frames) if not frame.library), frames[-1])
    if own is not frames[-1]:
        finding.related.append(step(own, "your nearest frame"))
