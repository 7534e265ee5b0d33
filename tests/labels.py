"""The labelled programs, and what must be said about each."""

import json
from pathlib import Path
from typing import NamedTuple

TESTS = Path(__file__).parent


class Label(NamedTuple):
    path: Path
    kind: str
    # Any of these lines is a right cause.
    lines: list[int]
    # The kind and the line of each further error or warning. There may be no other.
    others: tuple[tuple[str, int], ...] = ()


def corpus(folder="cases"):
    labels = json.loads((TESTS / "corpus" / "labels.json").read_text())
    paths = sorted((TESTS / "corpus" / folder).glob("*.py"))
    return [Label(path, labels[path.stem]["kind"], labels[path.stem]["cause_lines"]) for path in paths]


def programs(folder=TESTS / "programs"):
    """Each names its kind at the start of its docstring, and marks its cause with a comment.

    A line that ends in "# also KIND" is the cause of a further finding.
    """
    labels = []
    for path in sorted(folder.glob("*.py")):
        text = path.read_text()
        lines = [number for number, line in enumerate(text.splitlines(), 1) if line.endswith("# cause")]
        marked = (line.partition("# also ")[2] for line in text.splitlines())
        others = tuple((kind, number) for number, kind in enumerate(marked, 1) if kind)
        labels.append(Label(path, text[3:].partition(":")[0], lines, others))
    return labels


def assert_diagnosed(report, label):
    assert list(report.gaps) == []
    problems = [finding for finding in report.findings if finding.severity != "note"]
    if label.kind == "clean":
        assert problems == []
        return
    assert problems, "nothing was reported"
    assert problems[0].kind == label.kind, problems[0]
    assert sorted((each.kind, each.cause.line) for each in problems[1:]) == sorted(label.others), problems[1:]
    if label.lines:
        assert Path(problems[0].cause.file).name == label.path.name, problems[0]
        assert problems[0].cause.line in label.lines, problems[0]
        assert problems[0].help
