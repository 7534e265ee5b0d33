"""A finding keeps its id for as long as its cause stays as it is."""

import pytest

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import diagnose
from tests.harness import write
from tests.runner import run_programs

PROGRAM = """\
import torch

@torch.compile(backend="eager", dynamic=True)
def step(x):
    if x.shape[1] % 2:
        x = x + 1
    return sum(x[row] for row in range(x.shape[0]))

for rows, columns in ((3, 4), (3, 7), (5, 4)):
    step(torch.ones(rows, columns))
"""
VERSIONS = {
    "first": PROGRAM,
    "again": PROGRAM,
    "moved": "# A comment.\nimport math\n\n"
    + PROGRAM.replace("x + 1", "x * math.pi").replace("% 2:", "%  2:  # odd"),
    "other_sizes": PROGRAM.replace("(3, 4), (3, 7), (5, 4)", "(6, 8), (6, 9), (7, 8)"),
    "changed": PROGRAM.replace("% 2:", "% 2 == 1:"),
}


@pytest.mark.slow
def test_an_id_survives_a_rerun_and_an_unrelated_edit(tmp_path):
    for name, text in VERSIONS.items():
        model = write(tmp_path / name / "model.py", text)
        write(tmp_path / f"{name}.py", f"import runpy\nrunpy.run_path({str(model)!r})")
    run_programs(tmp_path, [tmp_path / f"{name}.py" for name in VERSIONS])

    reports = {name: diagnose(Trace.open(tmp_path / f"{name}.sdtrace")) for name in VERSIONS}
    ids = {name: {each.mechanism: each.id for each in report.findings} for name, report in reports.items()}

    changed = ids.pop("changed")
    assert ids["first"].keys() == {"loop", "branch"}
    assert all(each == ids["first"] for each in ids.values())
    assert changed["loop"] == ids["first"]["loop"]
    assert changed["branch"] != ids["first"]["branch"]
