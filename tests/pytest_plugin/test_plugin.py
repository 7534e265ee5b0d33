"""The pytest plugin, as another project's suite meets it."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.harness import write

pytestmark = pytest.mark.processes

MODEL = """\
def encode(tokens):
    return tokens * 2
"""
NARROWED = """\
def encode(ids):
    if ids.shape[1] % 8 == 0:
        ids = ids + 1
    return ids * 2
"""
SUITE = """\
import pytest, torch
from model import encode

@pytest.mark.parametrize("rows", [4, 6], ids=["a/b", "a:b"])
def test_baseline(shapes, rows):
    torch.compile(encode, backend="eager", dynamic=True)(torch.ones(rows, 16))
    shapes.assert_no_recompiles()
    shapes.assert_baseline()

def test_mismatch():
    torch.compile(lambda x, y: x + y, backend="eager", dynamic=True)(torch.ones(4), torch.ones(5))

def test_unrelated():
    assert torch.compile(lambda x: x + 1, backend="eager")(torch.ones(4)).sum() == 0

@pytest.mark.skip
def test_skipped():
    pass
"""


def run_pytest(*options):
    """The output, and the text of each test's failure."""
    command = [sys.executable, "-B", "-m", "pytest", "--junitxml=results.xml", *options]
    output = subprocess.run(command, capture_output=True, text=True, timeout=900).stdout
    cases = ElementTree.parse("results.xml").iter("testcase")
    return output, {each.get("name"): each.findtext("failure") or each.findtext("error") for each in cases}


def test_baselines_and_explanations(workdir):
    write("model.py", MODEL)
    write("test_model.py", SUITE)

    output, failures = run_pytest("--shapediag", "--shapediag-update", "-n", "2")

    assert "2 failed, 2 passed, 1 skipped" in output
    assert "error[shape_mismatch]" in failures["test_mismatch"]
    assert "error[shape_mismatch]" in output
    assert "shapediag" not in failures["test_unrelated"].replace(str(workdir), "")
    assert len(list(workdir.glob(".shapediag/*.sdtrace"))) == 1
    files = sorted(workdir.glob("__shapes__/test_model/*.json"))
    assert sorted(json.loads(each.read_text())["functions"][0]["graphs"][0]["inputs"] for each in files) == [
        ["tokens=4x16"],
        ["tokens=6x16"],
    ]

    write("model.py", NARROWED)
    files[0].unlink()
    _, failures = run_pytest()
    messages = failures["test_baseline[a/b]"] + failures["test_baseline[a:b]"]

    assert all(words in messages for words in ("there is no baseline", "model.py:2", "used to be accepted"))
    assert "shape_mismatch" not in failures["test_mismatch"]


def test_unused_it_loads_nothing_and_writes_nothing(workdir):
    write(
        "test_light.py",
        """\
        import sys

        def test_light(request):
            assert request.config.pluginmanager.has_plugin("shapediag")
            assert not {"torch", "grpc", "z3", "google.protobuf", "shapediag_server"} & set(sys.modules)
        """,
    )

    assert "1 passed" in run_pytest()[0]
    assert not (workdir / ".shapediag").exists()


SUBTESTS = """\
import unittest, torch

def mismatch():
    torch.compile(lambda x, y: x + y, backend="eager", dynamic=True)(torch.ones(4), torch.ones(5))

def test_fixture(subtests):
    for fails in (False, True, False, True):
        with subtests.test():
            fails and mismatch()
    mismatch()

class Cases(unittest.TestCase):
    def test_method(self):
        for fails in (False, True):
            with self.subTest():
                fails and mismatch()
"""


@pytest.mark.slow
def test_every_failing_subtest_is_explained(workdir):
    write("test_parts.py", SUBTESTS)

    assert run_pytest("--shapediag")[0].count("\nerror[shape_mismatch]") == 4
