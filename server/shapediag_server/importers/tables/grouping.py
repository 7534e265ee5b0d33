"""Groups the failures of a results table by kind and signature."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from shapediag_proto.v1.sweep_pb2 import FailureGroup, KindTotal, Triage
from shapediag_server.importers.tables.rows import Row, read_table
from shapediag_server.torchtext.messages.classify import Match, classify
from shapediag_server.torchtext.messages.families import FAMILIES

UNKNOWN = "unknown"
# Statuses of PyTorch's benchmarks that settle the kind with no message.
_STATUS_FAMILIES = {
    "eager_": "eager_failure",
    "oom": "out_of_memory",
    "model_fail_to_load": "environment",
    "infra_error": "environment",
}
_VARYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^\S{1,1000}\.py:? ", ""),
        (r"(?<![^\s\"'(=])(?:[A-Za-z]:|\.{1,2}|~)?[/\\][^\s\"':,)]+", "<path>"),
        (r"\b0x[0-9a-fA-F]+", "<address>"),
        (r"\b(s|u|zf|zuf|buf|arg|primals_)\d+(?:_1)?\b", r"\1N"),
        (r"(?<![\w.])\d+(?:\.\d+)?(?:x\d+)*\b", "N"),
        (r"([\[(])s?N(?:, ?s?N)*,?([\])])", r"\1N\2"),
    )
]
# Where the part of a message that tells one cause from another usually ends.
_DETAIL = re.compile(r"\. |\.$|[,:]? \(?[\[{]| allocated at| on node| \(unhinted|, but found")
_SIGNATURE_LENGTH = 140
# Messages that differ only in their sizes and symbols are read once, unless a wording looks for that number.
_NUMBER = re.compile(r"(?:(?<![\w.])|(?<=\b[su]))(\d{1,30})\b")
_TELLING = {"0", "1"}.union(
    *(re.findall(r"\d+", wording.marker.pattern) for family in FAMILIES for wording in family.wordings)
)


def triage(data: bytes) -> Triage:
    """Raises TableError when `data` holds no results."""
    table = read_table(data)
    result = group_rows(table.rows)
    result.lines_passed_over = len(table.passed_over)
    result.notes.extend(table.notes)
    return result


def group_rows(rows: Sequence[Row]) -> Triage:
    known: dict[tuple[str, str], tuple[Match | None, str]] = {}
    groups: dict[tuple[str, str], FailureGroup] = {}
    for row in rows:
        if row.outcome != "fail":
            continue
        key = row.status, _NUMBER.sub(lambda found: found[0] if found[1] in _TELLING else "\0", row.error)
        if key not in known:
            known[key] = _recognise(row.status, row.error)
        match, signature = known[key]
        kind, family = (match.kind, match.family) if match else (UNKNOWN, "")
        first = FailureGroup(
            kind=kind, family=family, signature=signature, example=row.error[:500] or row.status
        )
        group = groups.setdefault((family, signature.casefold()), first)
        group.count += 1
        group.models.append(row.name)
        if match and group.basis != "inferred":
            group.basis = "recorded" if match.certain else "inferred"
    kinds: Counter[str] = Counter()
    for group in groups.values():
        kinds[group.kind] += group.count
    outcomes = Counter(row.outcome for row in rows)
    return Triage(
        total=len(rows),
        passed=outcomes["pass"],
        failed=outcomes["fail"],
        skipped=outcomes["skip"],
        groups=sorted(groups.values(), key=lambda group: (-group.count, group.kind, group.signature)),
        kinds=[
            KindTotal(kind=kind, count=count)
            for kind, count in sorted(kinds.items(), key=lambda item: (-item[1], item[0]))
        ],
    )


def _recognise(status: str, error: str) -> tuple[Match | None, str]:
    # A model that fails eagerly is not the compiler's problem, whatever its message.
    match = classify(error, text_only=True) if error and not status.startswith("eager_") else None
    if match:
        return match, _signature(match.line, match.marker)
    for prefix, family in _STATUS_FAMILIES.items():
        if status.startswith(prefix):
            return Match("not_shape", family, status), status
    if f"{status}_{error.lower()}".startswith("fail_accuracy"):
        return classify("fail_accuracy"), "fail_accuracy"
    # The last line of a traceback is its message.
    last = error.strip().rpartition("\n")[2]
    return None, _signature(last, "") if last else status


def _signature(line: str, marker: str) -> str:
    end = line.find(marker) + len(marker) if marker and marker in line else 0
    if marker.endswith(("(", "{")):
        line = line[:end] + "..."
    elif detail := _DETAIL.search(line, end):
        line = line[: detail.start()]
    line = " ".join(line[:2000].split())
    for pattern, replacement in _VARYING:
        line = pattern.sub(replacement, line)
    return line[:_SIGNATURE_LENGTH]
