"""What else an error text holds: the user's lines, the operator, and torch's own suggestions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shapediag_server.torchtext import errors, paths
from shapediag_server.torchtext.messages.classify import Located
from shapediag_server.torchtext.messages.tracebacks import Chain, Frame, Raised, read_frames
from shapediag_server.torchtext.symbols import symbols_in

_EXECUTED = re.compile(r"While executing %[^\n]{0,200}?target=([\w.]{1,100})")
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
_SPECIALIZED = re.compile(
    r"You marked (?P<name>.{1,200}?) as dynamic but your code specialized it to be a constant"
    r" \((?P<value>\d+)"
    r"|because (?P<name2>.{1,200}?) was inferred to be a constant \((?P<value2>\d+)"
    r"|guards generated for (?P<name3>.{1,200}?) resulted in a specialized value of (?P<value3>\d+)"
)
_GUARD = re.compile(r"Not all values of (?P<declared>.{1,400}?) satisfy the generated guard (?P<guard>.*)")
_CHECKED_INPUT = re.compile(r"assert_size_stride\((arg\d{1,6}_\d{1,3}|(?:primals|tangents)_\d{1,6}),")
# Markdown takes the dash for the mark of a list, so a copy may lack it.
_BULLETS = ("- ", "Not all values of ", "You marked ", "The values of ")
_DECLARATION = re.compile(r"\w{1,100} = ")


class UserStack(NamedTuple):
    # Outermost first.
    frames: list[Frame]
    # Whether it ends at the call of a compiled function or of export, and so outside the code that failed.
    ends_at_call: bool = False
    # Whether Inductor printed it with an operand, so that it is not the stack of the operator that failed.
    of_operand: bool = False


class Birth(NamedTuple):
    symbol: str
    frame: Frame
    operator: str


@dataclass(frozen=True)
class Violations:
    """What a constraint violation lists, in torch's spelling."""

    # Each size, and the constant that it became.
    specializations: list[tuple[str, str]]
    # Each declaration, and the guard that some of its sizes fail.
    guards: list[tuple[str, str]]
    # Whole sentences, such as those on sizes that must be related.
    others: list[str]
    # The declarations that torch suggests instead.
    fixes: list[str]


def zero_division(chain: Chain) -> str:
    """As "s0 % 0". Only the exceptions around the root hold it."""
    for raised in chain:
        if found := _ZERO_DIVISOR.search(raised.message):
            return f"{found['left']} {_SIGNS[found['op']]} 0"
    return ""


def user_stack(chain: Chain) -> UserStack:
    """The stack outside torch at the error."""
    # The frames of code that Dynamo was reading are in the message, since it never ran.
    for raised in reversed(chain):
        if quoted := _users(raised.quoted or read_frames(raised.lines)):
            is_operands = "stack_traces = {" in raised.message and "from user code" not in raised.message
            return UserStack(quoted, of_operand=is_operands)
    for raised in chain:
        if frames := _users(raised.frames):
            inner = raised.frames[raised.frames.index(frames[-1]) + 1 :]
            return UserStack(
                frames, any(paths.looks_like_entry(each.file.replace("\\", "/")) for each in inner)
            )
    for raised in chain:
        found = _CAUSED_BY.search(raised.message)
        # Without a source line, torch may be naming its own frame.
        if found and (found["source"] or not paths.looks_relative_to_torch(found["file"])):
            return UserStack([_frame(found)])
    return UserStack([])


def operator(chain: Chain) -> str:
    """The one that torch was tracing or running."""
    for raised in chain:
        if traced := errors.traced_call(raised.message):
            return traced
        if executed := _EXECUTED.search(raised.message):
            return executed[1]
    return ""


def births(symbols: Sequence[str], lines: list[str]) -> Iterator[Birth]:
    """Export prints the graph so far, whose annotations show which line first gave each symbol."""
    pending, frame = set(symbols), None
    for line in lines:
        if comment := _GRAPH_COMMENT.match(line):
            frame = _frame(comment)
        elif frame and (node := _GRAPH_NODE.match(line)):
            for symbol in sorted(pending.intersection(symbols_in(node["type"]))):
                pending.remove(symbol)
                yield Birth(symbol, frame, node["operator"].removeprefix("torch.ops."))


def variable_names(message: str) -> dict[str, str]:
    """For each symbol, the user's variable by which export suggests replacing it."""
    return {found["symbol"]: found["name"] for found in _REPLACING.finditer(message)}


def suggested_checks(message: str) -> list[str]:
    return list(dict.fromkeys(found[1] for line in message.split("\n") if (found := _CHECK.match(line))))


def violations(error: Located) -> Violations:
    lines = [line[:2000] for line in error.raised.message.split("\n")]
    bullets = [line.removeprefix("- ") for line in lines if line.startswith(_BULLETS)] or [error.match.line]
    specializations = filter(None, map(_SPECIALIZED.search, bullets))
    guards = filter(None, map(_GUARD.search, bullets))
    return Violations(
        [
            (
                specialization["name"] or specialization["name2"] or specialization["name3"],
                specialization[specialization.lastindex or 0],
            )
            for specialization in specializations
        ],
        [(_declared(guard["declared"]), guard["guard"].rstrip(".")) for guard in guards],
        [bullet.rstrip(".") for bullet in bullets if bullet.startswith("The ")],
        [line for line in _after("Suggested fixes:", lines)[:12] if _DECLARATION.match(line)],
    )


def checked_input(error: Located) -> str:
    """The graph input whose layout Inductor's code refused; empty for an operator's result, or if unknown."""
    frames = error.raised.frames or error.raised.quoted
    texts = (frames[-1].source if frames else "", error.raised.message)
    return next((found[1] for text in texts if (found := _CHECKED_INPUT.search(text))), "")


def specializing_stack(raised: Raised) -> list[Frame]:
    """For a specialized size torch prints the user's stack at the moment of the specialization."""
    lines = _after("User stack:", [line.strip() for line in raised.lines])
    return [frame for frame in read_frames(lines) if not frame.torch]


def _declared(words: str) -> str:
    """torch leaves the range out where it is the default."""
    size, _, bounds = words.partition(" in the specified range")
    return f"{size}, with{bounds}" if bounds.strip() else size


def _after(heading: str, lines: list[str]) -> list[str]:
    return lines[lines.index(heading) + 1 :] if heading in lines else []


def _users(frames: list[Frame]) -> list[Frame]:
    # A compiled function's own frame points at its "def", whichever line is running.
    return [
        frame for frame in frames if frame.line and not frame.torch and not frame.source.startswith("def ")
    ]


def _frame(found: re.Match[str]) -> Frame:
    return Frame(found["file"], int(found["line"]), found["function"], found["source"] or "")
