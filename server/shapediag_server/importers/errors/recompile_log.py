"""Reads TORCH_LOGS=recompiles output and recompile-limit warnings: one finding for each reason."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from shapediag_proto.v1.report_pb2 import Finding
from shapediag_server.importers.errors.wording import place, spoken, step
from shapediag_server.torchtext.messages.families import BY_SLUG
from shapediag_server.torchtext.messages.tracebacks import Frame

_WHERE = r"(?P<file>.{1,500}?):(?P<line>\d{1,8})"
_RECOMPILING = re.compile(rf"Recompiling function (?P<function>\S{{1,200}}) in {_WHERE}")
_LIMIT = re.compile(r"torch\._dynamo hit config\.\w{1,40}_limit \((?P<limit>\d{1,9})\)")
_FUNCTION = re.compile(rf"function: '(?P<function>[^']{{1,200}})' \({_WHERE}\)")
_REASON = re.compile(r"(?:- |last reason: |reasons: )(?:\d{1,6}/(?P<graph>\d{1,6}): )?(?P<reason>.+)")
_LOCATION = re.compile(r"(?P<file>\S{1,500}):(?P<line>\d{1,8}) in (?P<function>\S{1,200})")
_TENSOR = re.compile(
    r"tensor '(?P<name>.{1,300}?)' (?P<what>size|stride) mismatch at index (?P<dim>\d{1,4})\. "
    r"expected (?P<expected>\d{1,20}), actual (?P<actual>\d{1,20})"
)
# A reason follows its heading at once, so a list further down is something else.
_REACH = 3


@dataclass
class _Recompiles:
    """The recompiles of one function whose newest graph failed in the same way."""

    function: Frame
    last: str = ""
    graph: int = 0
    # Each rank logs the same recompile, so they are told apart by their words.
    logged: set[str] = field(default_factory=set)
    limit: str = ""


def findings(lines: list[str]) -> list[Finding]:
    groups: dict[tuple[str, int, str], _Recompiles] = {}
    function, limit, heading = None, "", 0
    for index, whole in enumerate(lines):
        line = whole.strip()[:2000]
        if found := _LIMIT.search(line):
            function, limit = None, found["limit"]
        elif found := _RECOMPILING.search(line) or (limit and _FUNCTION.match(line)) or None:
            function, heading = Frame(found["file"], int(found["line"]), found["function"]), index
            limit = limit if found.re is _FUNCTION else ""
        elif function and index - heading <= _REACH and (found := _REASON.match(line)):
            key = (function.file, function.line, _root(found["reason"]))
            group = groups.setdefault(key, _Recompiles(function))
            group.last = found["reason"]
            group.graph = max(group.graph, int(found["graph"] or 0))
            if not limit:
                group.logged.add(line)
            group.limit = limit or group.limit
            function, limit = None, ""
    ranked = sorted(groups.values(), key=lambda group: (not group.limit, -len(group.logged)))
    return sorted(map(_finding, ranked), key=lambda finding: finding.severity == "note")


def _root(reason: str) -> str:
    """What stays the same when one cause fails a guard again, with other values."""
    if tensor := _TENSOR.match(reason):
        return f"{tensor['name']} {tensor['what']} {tensor['dim']}"
    guard, _, comment = " ".join(reason.split()).partition(" # ")
    return re.sub(r"(?<![\[\w])\d+", "N", guard) + comment


def _finding(group: _Recompiles) -> Finding:
    family = BY_SLUG["recompile_limit" if group.limit else "guard_failure"]
    finding = Finding(kind=family.kind, severity="warning", mechanism=family.slug, basis="recorded")
    if tensor := _TENSOR.match(group.last):
        why = _changed_layout(finding, group, tensor)
    else:
        why = _failed_condition(finding, group.last)
    name = group.function.function
    if group.limit:
        finding.title = f"{name} hit the limit of {group.limit} compiles: {why}"
        finding.notes.append(family.meaning)
        finding.help.extend(family.help)
    else:
        times = f" {len(group.logged)} times" if len(group.logged) > 1 else ""
        finding.title = f"{name} recompiled{times}: {why}"
    finding.related.append(step(group.function, "the function that was compiled"))
    return finding


def _changed_layout(finding: Finding, group: _Recompiles, tensor: re.Match[str]) -> str:
    is_size = tensor["what"] == "size"
    name = spoken(tensor["name"]) + (f".shape[{tensor['dim']}]" if is_size else f".stride({tensor['dim']})")
    if not is_size:
        finding.help.append(f"pass {spoken(tensor['name'])}.contiguous(), so that its layout stays the same")
    elif tensor["expected"] in ("0", "1"):
        finding.notes.append("a size of 0 or 1 is always compiled as a constant")
    elif len(group.logged) > 1 or group.limit:
        finding.basis = "inferred"
        finding.notes.append(
            "probably: a line pins this size to a constant (a specialization), unless dynamic=False is set"
        )
    elif group.graph == 0:
        finding.severity = "note"
        finding.notes.append("by default torch compiles for fixed sizes first, and again when one changes")
        finding.help.append(
            f"to save that compile: torch._dynamo.mark_dynamic({spoken(tensor['name'])}, {tensor['dim']})"
        )
    return f"{name} was compiled as {tensor['expected']}, but is {tensor['actual']}"


def _failed_condition(finding: Finding, reason: str) -> str:
    guard, *comments = [part.strip() for part in reason.split(" # ")]
    comment = comments[-1] if comments else ""
    frame = None
    if found := _LOCATION.match(comment):
        source = comments[0] if len(comments) > 1 else ""
        frame = Frame(found["file"], int(found["line"]), found["function"], source)
    if "duck sizing" in comment:
        finding.notes.append("the two sizes were equal when compiled, so torch gave them one symbol")
        finding.help.append("set torch.fx.experimental._config.use_duck_shape = False")
    elif "0/1 specialization" in comment:
        # The line in this comment is only the first use of the size.
        frame = None
        both = "; the upper bound comes from other code" if guard.count("<=") > 1 else ""
        finding.notes.append(f"torch takes a dynamic size to be at least 2{both}")
    elif "integer attributes" in comment:
        finding.notes.append("an int attribute of a module is compiled as a constant")
        finding.help.append(
            "keep it in a tensor, or set torch._dynamo.config.allow_unspec_int_on_nn_module = True"
        )
    if frame and frame.source.startswith(("if ", "elif ", "while ")) and "symbolic_convert" in comment:
        finding.cause.CopyFrom(place(frame))
        finding.cause_note = "each outcome of this branch needs its own graph"
    elif frame:
        finding.related.append(step(frame, "torch attributes the guard to this line"))
    return f"the guard {spoken(guard)} failed"
