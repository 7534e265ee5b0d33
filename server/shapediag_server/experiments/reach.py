"""Whether each part of a change was run, or read, in something that was compared."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.experiments.files import Change
from shapediag_server.experiments.statements import Statement, changed_statements, is_python


def by_file(statements: Iterable[Statement]) -> dict[str, pb.Lines]:
    found: dict[str, pb.Lines] = {}
    for each in statements:
        found.setdefault(each.file, pb.Lines()).numbers.extend(each.lines)
    return found


class Side:
    """The changed statements and files of one version, and which of them have been reached."""

    def __init__(self, statements: list[Statement], files: list[str]) -> None:
        self.statements, self.files = statements, files
        self._seen: dict[tuple[str, int], pb.LineRun] = {}

    @property
    def order(self) -> pb.ExperimentOrder:
        """For a run that watches what is left."""
        return pb.ExperimentOrder(watched_lines=by_file(self.unreached), watched_files=self.files)

    def add(self, rows: Iterable[pb.LineRun]) -> None:
        for row in rows:
            self._seen.setdefault((os.path.realpath(row.file), row.line), row)

    def was_read(self, file: str) -> bool:
        return (os.path.realpath(file), 0) in self._seen

    def runs_of(self, statement: Statement) -> list[pb.LineRun]:
        file = os.path.realpath(statement.file)
        return [self._seen[file, line] for line in statement.lines if (file, line) in self._seen]

    @property
    def unreached(self) -> list[Statement]:
        return [each for each in self.statements if not self.runs_of(each)]


class Reach:
    def __init__(self, changes: list[Change]) -> None:
        self.changes, self.statements = changes, changed_statements(changes)
        self._data = [each for each in changes if not is_python(each)]
        self.old = Side(self.statements.removed, [each.path for each in self._data if each.after is None])
        self.new = Side(self.statements.added, [each.path for each in self._data if each.after is not None])

    @property
    def alters_code(self) -> bool:
        """Whether it may change what the program computes, and not only how that is compiled."""
        return bool(self._data) or any(
            each.computes for side in (self.old, self.new) for each in side.statements
        )

    def outside_calls(self, after_export: bool = False) -> list[Statement]:
        """The changed statements that compute something, and ran around the compiled calls."""
        return [
            each
            for side in (self.old, self.new)
            for each in side.statements
            if each.computes
            and any(not row.in_call and row.after_export >= after_export for row in side.runs_of(each))
        ]

    @property
    def may_act_outside_calls(self) -> bool:
        return bool(self._data or self.outside_calls())

    def gaps(self) -> Iterator[str]:
        for side, which in ((self.new, "changed"), (self.old, "removed")):
            if left := side.unreached:
                more = f", nor did {len(left) - 1} more" * (len(left) > 1)
                yield f"the {which} line {place(left[0])} never ran in anything that was compared{more}"
            for file in side.files:
                if not side.was_read(file):
                    yield f"the program never read {os.path.basename(file)}, which the change alters"


def place(statement: Statement) -> str:
    return f"{os.path.basename(statement.file)}:{statement.line}"
