"""sizes, diff and profile on the command line and through a server."""

import json
import subprocess
import sys

import pytest
import torch

import shapediag
from tests.analysis.queries.programs import plain, windowed
from tests.harness import assert_refused, run_cli


@pytest.fixture(scope="module")
def old(recorded):
    return recorded(plain, torch.ones(4, 24))


@pytest.fixture(scope="module")
def new(recorded):
    return recorded(windowed, torch.ones(4, 24))


def test_sizes_as_text_and_json(workdir, new):
    (graph,) = json.loads(run_cli("sizes", new.path, "--format", "json").stdout)["compiles"]
    text = run_cli("sizes", new.path).stdout

    assert graph["id"] == "0/0"
    assert [(each["name"], each["min"], each["max"]) for each in graph["dimensions"]] == [
        ("x.shape[0]", 2, 15),
        ("x.shape[1]", 8, None),
    ]
    assert all(words in text for words in ("2..15", "8 or more, multiples of 8", "if x.shape[0] < 16:"))


def test_try_exits_by_its_verdict(workdir, new):
    accepted = run_cli("sizes", new.path, "--try", "x=9x16", "--format", "json")
    rejected = run_cli("sizes", new.path, "--try", "x=4x17")

    assert (accepted.returncode, json.loads(accepted.stdout)["verdict"]) == (0, "accepted")
    assert (rejected.returncode, rejected.stdout.split(":")[0]) == (1, "rejected")


def test_diff_exits_1_on_a_narrowing(workdir, old, new):
    narrowed = run_cli("diff", old.path, new.path)

    assert narrowed.returncode == 1
    assert all(words in narrowed.stdout for words in ("% 8 == 0:", "used to be accepted", "2 regressions"))
    assert run_cli("diff", "shapes.json", new.path, "--update").returncode == 0
    widened = run_cli("diff", "shapes.json", old.path, "--format", "json")
    assert (widened.returncode, json.loads(widened.stdout)["verdict"]) == (0, "changed")


def test_profile_writes_a_timeline(workdir, new):
    run = run_cli("profile", new.path, "--chrome", "timeline.json")

    assert "of symbolic reasoning" in run.stdout
    assert {"compile", "decide"} <= {
        each.get("cat") for each in json.loads((workdir / "timeline.json").read_text())["traceEvents"]
    }


def test_bad_input_is_refused(workdir, new):
    assert_refused(run_cli("sizes", new.path, "--try", "y=4"), "named y", "x=4x24")
    assert_refused(run_cli("sizes", new.path, "--try", "4x17"), "x=4x17")
    assert_refused(run_cli("sizes", new.path, "--time-limit", "nan"), "time limit")
    assert_refused(run_cli("diff", "missing.sdtrace", new.path), "missing.sdtrace")
    assert_refused(run_cli("diff", new.path, new.path, "--update"), ".json")
    assert_refused(run_cli("profile", new.path, "--chrome", new.path), "the trace itself")


def test_no_answer_needs_torch_and_a_report_needs_no_solver(new):
    code = f"""
import sys, shapediag
result = shapediag.load({str(new.path)!r})
print(str(result) and "z3" in sys.modules)
result.sizes(), result.try_sizes(x=(4, 17)), result.diff(result), result.profile()
print("torch" in sys.modules or "sympy" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "False"]


def test_a_server_gives_a_reader_the_same_answers(serve, old, new):
    server = serve(env={"SHAPEDIAG_TOKEN": "f" * 32, "SHAPEDIAG_READ_TOKEN": "r" * 32})
    with shapediag.Client(server.address, token="f" * 32) as client:
        old_id, new_id = (client.upload(each.path).id for each in (old, new))

    with shapediag.Client(server.address, token="r" * 32) as client:
        assert client.sizes(new_id) == new.sizes()
        assert client.try_sizes(new_id, {"x": (4, 17)}) == new.try_sizes(x=(4, 17))
        assert client.diff(old_id, new_id) == new.diff(old)
        assert client.profile(new_id, spans=True) == new.profile(spans=True)
        with pytest.raises(shapediag.Error, match="x=4x24"):
            client.try_sizes(new_id, "y=4")
