"""A program marks each line that must be a finding's cause: `# warning: KIND MECHANISM`."""

import re
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
_MARK = re.compile(r"# (error|warning): (\w+) (\w+)$")


def problems(report):
    return [each for each in report.findings if each.severity != "note"]


def assert_as_marked(report, name):
    lines = enumerate((PROGRAMS / f"{name}.py").read_text().splitlines(), 1)
    marked = [(number, *found.groups()) for number, line in lines if (found := _MARK.search(line))]
    assert list(report.gaps) == []
    assert (
        sorted((each.cause.line, each.severity, each.kind, each.mechanism) for each in problems(report))
        == marked
    )
    assert report.outcome == ("error" if any(mark[1] == "error" for mark in marked) else "ok")
