"""Reads TORCH_LOGS=recompiles output and recompile-limit warnings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from shapediag_server.torchtext import reasons
from shapediag_server.torchtext.messages.families.recompile import LISTED_GUARD
from shapediag_server.torchtext.messages.tracebacks import Frame

_WHERE = r"(?P<file>.{1,500}?):(?P<line>\d{1,8})"
_RECOMPILING = re.compile(rf"Recompiling function (?P<function>\S{{1,200}}) in {_WHERE}")
_LIMIT = re.compile(r"torch\._dynamo hit config\.\w{1,40}_limit \((?P<limit>\d{1,9})\)")
_FUNCTION = re.compile(rf"function: '(?P<function>[^']{{1,200}})' \({_WHERE}\)")
_REASON = re.compile(
    r"(?:- |last reason: |reasons: {1,4})(?:\d{1,6}/(?P<graph>\d{1,6}): )?"
    # Early versions print a list of strings.
    r"(?:\[(?P<quote>['\"]))?(?P<reason>(?(quote).+?(?=(?P=quote)[,\]]|$)|.+))"
)
_HEADING = "triggered by the following guard failure"
# A reason that is one even with no heading above it.
_LABELLED = re.compile(
    rf"{LISTED_GUARD}|- tensor '|last reason: (?:\d{{1,6}}/\d{{1,6}}: |tensor '|___|[LG]\[)"
)
_ON_OBJECT = re.compile(
    r"___check_(?P<check>obj|type)_id\((?:(?P<source>.{1,500}), \d{1,20}\))?"
    r"|GLOBAL_STATE changed|___check_global_state|___check_(?:current_backend|torch_function_mode_stack)"
    r"|tensor '.{1,500}?' (?:dtype|requires_grad|dispatch key set) mismatch"
    r"|[^\s#]{1,500} (?:== '|is (?:not )?None)"
)
_JOINED = re.compile(r"(?<=failure\(s\):)\s{1,40}(?=- )|\s{1,40}(?=function: '|last reason: )")
_NEXT_GRAPH = re.compile(r"guard \d{1,6} failures:")
# What torch's comment on a guard says of its origin.
_REMARKS = {
    "duck sizing": "duck_sizing",
    "0/1 specialization": "zero_one",
    "integer attributes": "int_attribute",
}
# A reason follows its heading at once, so a list further down is something else.
_REACH = 3
_SOME_LIMIT = "the recompile limit"


@dataclass
class Recompiles:
    """The recompiles of one function whose newest graph failed in the same way."""

    # None if the log was cut below the line that names it.
    function: Frame | None
    last: str = ""
    graph: int = 0
    # Each rank logs the same recompile, so they are told apart by their words.
    logged: set[str] = field(default_factory=set)
    # As "the limit of 8 compiles"; empty if it was not hit.
    limit: str = ""
    # A parameter whose size failed the guard of any graph.
    parameter: str = ""
    # Whether any graph failed a guard that may be on a size or a number.
    on_numbers: bool = False


@dataclass(frozen=True)
class Condition:
    """A guard that failed, and what the comments after it say."""

    guard: str
    frame: Frame | None
    # "duck_sizing", "zero_one", "int_attribute", or empty.
    remark: str
    # Whether Dynamo added it to take a branch in `frame`.
    of_branch: bool


def recompiles(lines: list[str]) -> list[Recompiles]:
    """Those that hit the limit come first, and then the most frequent."""
    groups: dict[tuple[str, int, str], Recompiles] = {}
    function, limit, heading = None, "", -_REACH - 1
    listing: Recompiles | None = None
    for index, line in enumerate(_split(lines)):
        reason = _REASON.match(line)
        listing = listing if reason or _NEXT_GRAPH.match(line) else None
        if index - heading > _REACH:
            function, limit = None, ""
        if found := _LIMIT.search(line):
            function, limit, heading = None, f"the limit of {found['limit']} compiles", index
        elif found := _RECOMPILING.search(line) or _FUNCTION.match(line):
            function, heading = Frame(found["file"], int(found["line"]), found["function"]), index
            # Only the warning of the limit names a function so, even if its first line is missing.
            limit = (limit or _SOME_LIMIT) if found.re is _FUNCTION else ""
        elif _HEADING in line:
            heading = index
        elif reason and (index - heading <= _REACH or (not listing and _LABELLED.match(line))):
            where = (function.file, function.line) if function else ("", 0)
            listing = group = groups.setdefault((*where, _root(reason["reason"])), Recompiles(function))
            group.last = reason["reason"]
            group.graph = max(group.graph, int(reason["graph"] or 0))
            limit = limit or (_SOME_LIMIT if line.startswith("last reason") else "")
            if not limit:
                group.logged.add(line)
            group.limit = limit or group.limit
            function, limit, heading = None, "", -_REACH - 1
        if listing and reason:
            listing.on_numbers |= not _ON_OBJECT.match(reason["reason"])
            is_parameter = "._parameters[" in reason["reason"] or "failed on a parameter" in reason["reason"]
            if is_parameter and (mismatch := reasons.mismatch_in(reason["reason"])):
                listing.parameter = mismatch.tensor
    return sorted(groups.values(), key=lambda group: (not group.limit, -len(group.logged)))


def _split(lines: list[str]) -> Iterator[str]:
    """The lines that are not blank, with a reason that was pasted onto its heading's line moved to the next."""
    for line in filter(None, map(str.strip, lines)):
        yield from _JOINED.split(line[:2000])


def changed_object(guard: str) -> str:
    """What a failed guard on an identity or a type means; empty for any other guard."""
    found = _ON_OBJECT.match(guard)
    if not found or not found["source"]:
        return ""
    return f"{found['source']} {'is another object' if found['check'] == 'obj' else 'has another type'}"


def condition_in(reason: str) -> Condition:
    guard, *comments = [part.strip() for part in reason.split(" # ")]
    comment = comments[-1] if comments else ""
    source = comments[0] if len(comments) > 1 else ""
    site = reasons.site_in(f"# {comment}")
    return Condition(
        guard,
        Frame(*site, source) if site else None,
        next((remark for words, remark in _REMARKS.items() if words in comment), ""),
        source.startswith(("if ", "elif ", "while ")) and "symbolic_convert" in comment,
    )


def _root(reason: str) -> str:
    """What stays the same when one cause fails a guard again, with other values."""
    if mismatch := reasons.mismatch_in(reason):
        return f"{mismatch.tensor} {mismatch.what} {mismatch.dimension}"
    guard, _, comment = " ".join(reason.split()).partition(" # ")
    return re.sub(r"(?<![\[\w])\d+", "N", guard) + comment
