"""`--python`: an interpreter with a torch of its own, and nothing of ours."""

import json
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.harness import PIN_LINE, PINNED, assert_refused, run_cli, write

pytestmark = pytest.mark.processes


@pytest.fixture
def bare(workdir):
    venv.create("env", symlinks=True)
    return next(workdir.glob("env/lib/python*/site-packages"))


def test_it_needs_neither_shapediag_nor_protobuf(bare):
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not any(
            word in entry.name for word in ("shapediag", "google", "protobuf", "grpc", "psutil", "rich")
        ):
            (bare / entry.name).symlink_to(entry)
    write("main.py", PINNED + "print(torch.__file__)")

    run = run_cli("trace", "main.py", "--python", "env/bin/python", "--format", "json")

    assert run.returncode == 0, run.stderr
    assert str(bare / "torch") in run.stderr
    document = json.loads(run.stdout)
    assert (document["complete"], document["findings"][0]["cause"]["line"]) == (True, PIN_LINE)


def test_without_torch_it_says_so(bare):
    assert_refused(run_cli("trace", write("main.py", ""), "--python", "env"), "torch is not installed")
    doctor = run_cli("doctor", "--python", "env")
    assert (doctor.returncode, "problem: torch is not installed" in doctor.stdout) == (1, True)


def test_an_old_torch_is_refused(bare):
    write(bare / "torch/__init__.py", "__version__ = '1.13.1'")

    assert_refused(run_cli("trace", write("main.py", "import torch"), "--python", "env"), "1.13.1")
