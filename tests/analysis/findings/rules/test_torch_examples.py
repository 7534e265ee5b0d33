"""Every shape failure among torch's own examples has a cause line."""

import subprocess
import sys
from collections import Counter

import pytest

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import diagnose
from tests.runner import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("which", ["exportdb", "opinfo"])
def test_every_shape_failure_has_a_cause_line(tmp_path, which):
    command = [sys.executable, "-m", "tests.analysis.findings.rules.torch_examples", tmp_path, which]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    first = {path.stem: diagnose(Trace.open(path)).findings[0] for path in tmp_path.glob("*.sdtrace")}
    about_shapes = {name: each for name, each in first.items() if each.kind != "not_shape"}
    print(f"{which}: {run.stdout.split()[-1]} exports; {Counter(each.kind for each in first.values())}")

    assert len(about_shapes) >= 5
    assert {name: each.title for name, each in about_shapes.items() if not each.cause.line} == {}
