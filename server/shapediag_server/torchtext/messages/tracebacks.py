"""Splits lines into exceptions and their frames, as Python, pytest and IPython print them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property

from shapediag_server.torchtext import paths
from shapediag_server.torchtext.messages.pasted import Line

_FRAME = re.compile(
    r'File "(?P<file>[^"]{1,1000})", line (?P<line>\d{1,8})(?:,? in (?P<function>\S{1,200}))?'
    r"|File (?P<file2>\S{1,1000}):(?P<line2>\d{1,8})(?:, in (?P<function2>[\w.<>]{1,200})|$)"
    # One of torch's frames, copied from the middle of its line.
    r'|(?P<file6>(?:[^\s"]{0,900}/)?torch/[^\s"]{1,200})", line (?P<line6>\d{1,8}), in (?P<function6>\S{1,200})'
    r"|(?P<file3>Cell In ?\[\d{1,6}\]), line (?P<line3>\d{1,8})"
    r"|\[?(?P<file5>/\S{1,1000}?\.py|<ipython-input-[\w-]{1,60}>)"
    r"(?:\]\(\S{1,200}\))? in (?P<function5>[\w<][^(]{0,200})\("
    r"|(?P<file4>\S{1,1000}\.py):(?P<line4>\d{1,8}):(?: in (?P<function4>\S{1,200})| (?P<ends>\w{1,80}))?$"
)
_TYPE_ENDINGS = (
    "Error|Exception|Unsupported|Failed|NotFound|SymNode|LimitHit|LimitExceeded|Interrupt|Exit|StopIteration"
)
_HEADER = re.compile(
    r"(?:(?P<file>\S{1,1000}\.py):? {1,8})?"
    rf"(?P<type>(?:\w{{1,60}}\.){{0,8}}(?:[A-Z]\w{{0,60}}(?:{_TYPE_ENDINGS})|Exception|Unsupported)"
    r"|torch(?:\.\w{1,60}){0,8}\.[A-Z]\w{1,60})(?::(?= |$)| on line \d{1,8}:|$)"
)
_START = re.compile(r"(?:\w{1,80} {1,80})?(?:Exception Group )?Traceback \(most recent call last\)")
_LINK = ("The above exception was the direct cause", "During handling of the above exception")
_ARROW = re.compile(r"-{0,6}> {0,6}(?P<line>\d{1,8}) ")
_NUMBERED = re.compile(r"\d{1,8}(?: |$)")
_ON_SIZES = re.compile(
    r"torch/(?:_inductor/sizevars|fx/experimental/sym(?:bolic_shapes|_node)|utils/_sympy/)"
)
# How the ONNX exporter lists the exceptions that it wraps.
_SUMMARISED = re.compile(r"^<class '([\w.]{1,200})'>: ", re.MULTILINE)


@dataclass
class Frame:
    file: str
    line: int = 0
    function: str = ""
    source: str = ""

    @cached_property
    def _path(self) -> str:
        return self.file.replace("\\", "/")

    @property
    def generated(self) -> bool:
        return paths.looks_generated(self._path)

    @property
    def torch(self) -> bool:
        return self.generated or paths.looks_like_torch(self._path)

    @property
    def compiler(self) -> bool:
        """In the machinery that traces, or in code that it wrote."""
        return (self.generated and self.file != "<string>") or paths.looks_like_compiler(self._path)

    @property
    def converter(self) -> bool:
        return paths.looks_like_converter(self._path)

    @property
    def sympy(self) -> bool:
        return "/sympy/" in f"/{self._path}"

    @property
    def on_sizes(self) -> bool:
        """In torch's code that reasons about symbolic sizes."""
        return bool(_ON_SIZES.search(self._path))

    @property
    def library(self) -> bool:
        return bool(paths.installed_package(f"/{self._path}"))


@dataclass
class Raised:
    """One exception. Text that belongs to no exception is held as one with no type."""

    type: str = ""
    lines: list[str] = field(default_factory=list)
    # Outermost first.
    frames: list[Frame] = field(default_factory=list)
    # Of text with no type: the frames in it, whose source lines `lines` leaves out.
    quoted: list[Frame] = field(default_factory=list)

    @cached_property
    def message(self) -> str:
        """With its "Type: " and single spaces, and without blank lines."""
        spaced = "\n".join(" ".join(words) for line in self.lines if (words := line.split()))
        return _SUMMARISED.sub(r"\1: ", spaced)


Chain = list[Raised]


def read_frames(lines: list[str]) -> list[Frame]:
    """The frames that a message quotes, such as those under "from user code"."""
    frames: list[Frame] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if match := _FRAME.match(line.strip()):
            frames.append(_frame(match, following))
    return frames


def parse(lines: list[Line]) -> tuple[list[Chain], Raised]:
    """Each chain of exceptions, root first, and the text outside them."""
    chains: list[Chain] = []
    loose = Raised()
    frames: list[Frame] = []
    current: Raised | None = None
    linked = logged = False
    previous = ""
    for index, line in enumerate(lines):
        text = line.text.strip()
        following = lines[index + 1].text if index + 1 < len(lines) else ""
        frame = _FRAME.match(text)
        header = None if frame else _HEADER.match(text)
        if current and text and line.logged != logged:
            current = None
        if text.startswith(_LINK):
            current, linked, frames = None, bool(chains), []
        elif _START.match(text):
            current, frames = None, []
        elif header and not (current and _introduces(previous, current)):
            if header["file"]:
                frames.append(Frame(header["file"]))
            current = Raised(header["type"], [text[header.start("type") :]], frames)
            if not linked:
                chains.append([])
            chains[-1].append(current)
            frames, linked, logged = [], False, line.logged
        elif current and frame and frame["ends"]:
            # pytest names the innermost frame after the message.
            current.frames.append(_frame(frame, ""))
            current = None
        elif current and not text.startswith(("_____", "=====")):
            current.lines.append(line.text)
        else:
            current = None
            if frame:
                frames.append(_frame(frame, following))
                loose.quoted.append(frames[-1])
            elif frames and (arrow := _ARROW.match(text)):
                frames[-1].source = text[arrow.end() :].strip()
                frames[-1].line = frames[-1].line or int(arrow["line"])
            # Source code may quote an error message without raising it.
            is_source = bool(frames) and frames[-1].source in (text, text.removesuffix(","))
            if not (is_source or (frames and (_NUMBERED.match(text) or _ARROW.match(text)))):
                loose.lines.append(line.text)
        previous = text or previous
    if frames and frames[-1].compiler and frames[-1].source.startswith(("raise ", "assert ")):
        # The text was cut just before the message.
        loose.lines.append(frames[-1].source)
    return chains, loose


def _introduces(previous: str, current: Raised) -> bool:
    """Whether a message goes on to quote another exception, as in "backend='inductor' raised:"."""
    return previous.endswith("raised:") or (previous.endswith("):") and len(current.lines) == 1)


def _frame(match: re.Match[str], following: str) -> Frame:
    parts = {name.rstrip("23456"): value for name, value in match.groupdict().items() if value}
    source = following.strip()
    quotes_source = match["file"] or match["file6"] or match["function4"]
    if not quotes_source or _FRAME.match(source) or _HEADER.match(source) or _START.match(source):
        source = ""
    function = parts.get("function", "")
    if function.endswith(","):
        # Inductor puts a comma after each line of a stack that it prints.
        function, source = function[:-1], source.removesuffix(",")
    return Frame(parts["file"], int(parts.get("line", 0)), function, source)
