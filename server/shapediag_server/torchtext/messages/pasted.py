"""Undoes what terminals, loggers, CI systems and chat tools do to text on its way to us."""

from __future__ import annotations

import enum
import html
import json
import re
import textwrap
from itertools import pairwise
from typing import NamedTuple


class UnreadableTextError(ValueError):
    """The input is not text."""


class Wrap(enum.Enum):
    """How long lines were broken."""

    # Judged from the lengths of the lines.
    UNKNOWN = enum.auto()
    # As a terminal does.
    WITHIN_WORDS = enum.auto()
    # As mail and editors do.
    BETWEEN_WORDS = enum.auto()
    # At no fixed width, as by hand. Only for a short message, since all its lines become one.
    ANYWHERE = enum.auto()


class Line(NamedTuple):
    text: str
    # Written by torch's logger, which tells it from an exception that is printed next to it.
    logged: bool = False


_ESCAPE = re.compile(
    r"[\x1b␛](?:\[[0-9;?]{0,40}[A-Za-z]|\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\))|[\ufeff\u200b]"
    # Colour whose first character was spelled out, replaced or lost.
    r"|(?:\^\[|\\(?:x1b|033|u001b|e)|\ufffd)\[[0-9;]{0,40}m|\[\d{1,2}(?:;\d{1,3}){0,6}m(?![a-z]?\])"
)
# A Windows path has backslashes too, so it takes one of these to show a string as JSON or repr() writes it.
_QUOTED = re.compile(r'\\n(?: {2}|\\n|Traceback |[\w.]{0,100}(?:Error|Exception):)|\\u00[23][\da-f]|File \\"')
_BACKSLASHED = re.compile(r"""\\(?:u00[\da-f]{2}|[nrt"'\\])""")
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|nbsp|#\d{2,4}|#x[\da-fA-F]{2,4});")
_MARKUP = re.compile(r"</?(?:pre|code|details|summary|blockquote|span|p)(?: \w{1,20}=[^<>\n]{0,200})?>")
_EMPHASIS = re.compile(
    r"^(`{1,3}|\*\*)((?:\w{1,60}\.){0,8}[A-Z]\w{1,60}(?::[^\n]{0,2000}?)?)\1(?=[:., ]|$)", re.MULTILINE
)
_TYPOGRAPHY = str.maketrans({"\xa0": " ", "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'})
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_TIME = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d[T ]|\d\d-\d\d\ |[A-Z][a-z]{{2}}\ [ \d]\d\ )?{_CLOCK}"
_LEVEL = r"(?:DEBUG|INFO|WARNING|ERROR|CRITICAL)"
_PREFIX = re.compile(
    rf"""
      \ {{0,8}}\[(?P<rank>(?:rank|default)\ ?\d{{1,6}})\]:?\ ?
    | (?P<actor>\([\w.=\ ]{{0,60}}pid=\d{{1,9}}[^)]{{0,60}}\))\ ?             # Ray, vLLM
    | (?P<peer>\[\d{{1,4}},\d{{1,4}}\]<std(?:err|out)>:                       # mpirun, srun, compose
        | \d{{1,4}}:(?=\ )|[a-z][\w.-]{{0,60}}[-_]\d{{1,3}}\ {{1,20}}\|)\ ?
    | (?P<log>(?:(?:[VIWEFD]\d{{4}}\ )?{_CLOCK}\ +\d{{1,20}}\ )?\S{{1,300}}\.(?:py|cpp):\d{{1,6}}\]
        | [VIWEFD]\d{{4}}\ {_CLOCK}\ +\d{{1,20}}\ \S{{1,300}}:\d{{1,6}}\]
        | (?:\[!?\d{{1,6}}/[\d/_]{{1,20}}\]\ )?\[__\w{{1,40}}\]
        | \[!?\d{{1,6}}/[\d/_]{{1,20}}\](?=\ )
        | {_LEVEL}:torch[\w.]{{0,100}}:
        | \[{_TIME}\]\ (?:\[[\d/_!]{{1,20}}\]\ )?torch[\w.]{{1,100}}:\ \[{_LEVEL}\])
      (?:\ \[!?\d{{1,6}}/[\d/_]{{1,20}}\])?(?:\ \[__\w{{1,40}}\])?\ ?
    | (?:[^\t]{{1,100}}\t[^\t]{{1,100}}\t)?(?:{_LEVEL}\ )?                   # gh run view --log
      (?:\[{_TIME}\]|{_TIME})
      (?:\ (?:-\ |\|\ )?\[?{_LEVEL}\]?(?:\ -|\ \||:)?)?(?:\ \[?[\w/.]{{1,80}}\.py:\d{{1,6}}\])?\ ?
    | {_LEVEL}\ (?:\d\d-\d\d\ )?\[[\w/.]{{1,80}}\.py:\d{{1,6}}\]\ ?
    | \ {{0,8}}[|│]\ | \ {{0,8}}[|│]$                                        # exception groups, boxes
    | \#\#\[error\] | \#\d{{1,3}}\ \d{{1,6}}\.\d{{1,3}}\                     # GitHub Actions, docker build
    | \ {{0,3}}>\ ?                                                          # Markdown
    | E(?:\ {{3}}|$)                                                         # pytest
    """,
    re.VERBOSE,
)
_FENCE = re.compile(r"\s{0,8}(?:```|~~~)\w{0,20}\s{0,8}$")
_FRESH_START = re.compile(
    r'\s{1,12}(?:File\b|- [A-Z]|(?:Explanation|Hint):)|File "|Traceback |Caused by: |Suggested fixes'
    r"|The above exception|During handling|Recompiling function|function: '|last reason: "
    r"|torch\.[\w.]{1,200}\.[A-Z]\w{1,60}(?::|$)"
    r"|(?:\w{1,60}\.){0,8}[A-Z]\w{0,60}(?:Error|Exception)(?::|$)"
)
_FRAME_END = re.compile(r", line \d{1,8}, in \S{1,200}$")
_WIDTHS = range(40, 241)
_MOST_PREFIXES = 12
_LONGEST_MESSAGE = 1000


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32. A stray byte of another encoding costs one character, not the file."""
    text = data.decode(json.detect_encoding(data), errors="replace")
    sample = text[:4096]
    if sum(char == "\ufffd" or char < "\x07" for char in sample) > max(8, len(sample) // 5):
        raise UnreadableTextError("the input is binary data, not text")
    return text


def plain(text: str) -> str:
    """Without colour and typographic quotes, and with Unix line ends."""
    text = text.encode(errors="replace").decode()
    return re.sub(r"\r{1,2}\n|\r", "\n", _ESCAPE.sub("", text)).translate(_TYPOGRAPHY)


def clean(text: str, wrap: Wrap = Wrap.UNKNOWN) -> list[Line]:
    """The lines as the program printed them, with those of each process kept together."""
    given = [Line(line) for line in _without_margin(_uncommented(textwrap.dedent(_unquoted(text))))]
    raw = _unwrap(given, wrap)
    by_process: dict[str, list[Line]] = {}
    process = ""
    for line in raw:
        stripped, named = _strip_prefixes(line.text)
        # A launcher may label only the first line of a message.
        process = named or process
        if not _FENCE.match(stripped.text):
            by_process.setdefault(process, []).append(stripped)
    lines = [line for group in by_process.values() for line in group]
    if wrap is Wrap.ANYWHERE:
        joined = " ".join(line.text.strip() for line in lines).strip()
        if len(joined) <= _LONGEST_MESSAGE and 'File "' not in joined:
            lines = [Line(joined)]
    elif len(raw) == len(given):
        # The prefixes may have been added after the wrapping.
        lines = _unwrap(lines, wrap)
    return [Line(text.rstrip(), logged) for text, logged in lines]


def _unquoted(text: str) -> str:
    """Without the escapes of JSON and HTML, and without markup."""
    text = "\n".join(
        _BACKSLASHED.sub(lambda found: found[0].encode().decode("unicode_escape"), line)
        if _QUOTED.search(line)
        else line
        for line in text.split("\n")
    )
    text = _MARKUP.sub("", re.sub(r"<br ?/?>\n?", "\n", text))
    return _EMPHASIS.sub(r"\2", plain(_ENTITY.sub(lambda found: html.unescape(found[0]), text)))


def _uncommented(text: str) -> list[str]:
    """People put an error under their program as a comment. The "# File:" of a printed graph stays."""
    return [re.sub(r"^#(?: (?!File: )|$)", "", line) for line in text.split("\n")]


def _without_margin(lines: list[str]) -> list[str]:
    """A prefix that every line shares may have been added after the wrapping, and hides its width."""
    filled = [line for line in lines if line.strip()]
    # The first and the last may be a fence, or the writer's own words.
    inner = filled[1:-1] if len(filled) > 4 else filled
    prefix = _PREFIX.match(inner[0]) if inner else None
    if prefix and not prefix["log"] and all(line.startswith(prefix[0].rstrip()) for line in inner):
        return [line.removeprefix(prefix[0]) for line in lines]
    return lines


def _strip_prefixes(text: str) -> tuple[Line, str]:
    position, logged, process = 0, False, ""
    for _ in range(_MOST_PREFIXES):
        prefix = _PREFIX.match(text, position)
        if not prefix:
            break
        position = prefix.end()
        logged = logged or bool(prefix["log"])
        process = prefix["rank"] or prefix["actor"] or prefix["peer"] or process
    return Line(text[position:], logged), process


def _unwrap(lines: list[Line], wrap: Wrap) -> list[Line]:
    """Joins lines that were broken at a fixed width."""
    width = max((len(line.text) for line in lines), default=0)
    if width not in _WIDTHS or wrap is Wrap.ANYWHERE:
        return lines
    pairs = [(line.text, following.text) for line, following in pairwise(lines)]
    broken = [
        index
        for index, (text, following) in enumerate(pairs)
        if text.strip()
        and following.strip()
        and len(text) + 1 + len(following.split(None, 1)[0]) > width
        and not _FRESH_START.match(following)
        and not _PREFIX.match(following)
        and not (following.startswith("    ") and _FRAME_END.search(text))
    ]
    full = [index for index in broken if len(pairs[index][0]) == width]
    flush = [index for index in broken if not pairs[index][1].startswith((" ", "- "))]
    if wrap is Wrap.UNKNOWN:
        # The longest line of any text fills the width, so it takes several to show a wrap.
        if len({pairs[index][0] for index in flush}) < 2:
            return lines
        # Whole words fall a little short of the width more often than they fill it.
        short = sum(width - 6 <= len(pairs[index][0]) < width for index in flush)
        filled = sum(not _cut_in_word(*pairs[index], width) for index in full)
        wrap = Wrap.WITHIN_WORDS if filled > short else Wrap.BETWEEN_WORDS
    joins = set(full if wrap is Wrap.WITHIN_WORDS else flush)
    pieces: list[tuple[list[str], bool]] = []
    for index, line in enumerate(lines):
        if index - 1 not in joins:
            pieces.append(([line.text], line.logged))
        elif wrap is Wrap.WITHIN_WORDS or _cut_in_word(*pairs[index - 1], width):
            pieces[-1][0].append(line.text)
        else:
            pieces[-1][0].append(" " + line.text)
    return [Line("".join(parts), logged) for parts, logged in pieces]


def _cut_in_word(before: str, after: str, width: int) -> bool:
    """A wrapper that keeps words whole still cuts at hyphens, and in a word longer than the width."""
    too_long = len(before) == width and len(before.split()[-1]) + len(after.split()[0]) > width
    return too_long or before.endswith(" ") or (before.endswith("-") and before[-2:-1].isalpha())
