"""Each kind's example in the reference has that kind, its cause is a line that the fix changes, and the fix works."""

import re

import pytest

import shapediag
from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import diagnose
from shapediag_server.analysis.findings.catalog import KINDS
from tests.runner import ROOT, run_programs

_SECTION = re.compile(r"^## (\w+)\n.*?```python\n(.*?)```.*?```diff\n(.*?)```", re.DOTALL | re.MULTILINE)


@pytest.mark.slow
def test_the_examples_and_their_fixes(tmp_path):
    sections = _SECTION.findall((ROOT / "docs" / "findings.md").read_text())
    removed = {}
    for kind, example, fix in sections:
        removed[kind], added = (
            "".join(line[1:] for line in fix.splitlines(True) if line[0] == sign) for sign in "-+"
        )
        assert removed[kind] in example
        (tmp_path / f"{kind}.py").write_text(f"import torch\n{example}")
        (tmp_path / f"{kind}_fixed.py").write_text(f"import torch\n{example.replace(removed[kind], added)}")

    run_programs(tmp_path, sorted(tmp_path.glob("*.py")))

    assert removed.keys() == KINDS.keys()
    # No recording shows this kind.
    wrong, mended = (shapediag.check(tmp_path / f"wrong_result{name}.py") for name in ("", "_fixed"))
    assert wrong.findings[0].cause.source in removed.pop("wrong_result") and mended.verdict == "agrees"
    for kind, lines in removed.items():
        broken, fixed = (
            diagnose(Trace.open(tmp_path / f"{name}.sdtrace")) for name in (kind, f"{kind}_fixed")
        )
        first = broken.findings[0]
        assert first.kind == kind, first
        assert any(
            place.line and place.source in lines for place in (first.cause, *(s.place for s in first.related))
        ), first
        assert (fixed.outcome, [each for each in fixed.findings if each.severity != "note"]) == ("ok", []), (
            kind
        )
