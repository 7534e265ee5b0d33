"""`fix` once applied wrong or useless edits to these programs, or saw nothing to mend."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import shapediag

pytestmark = [pytest.mark.verdicts, pytest.mark.slow]
PROGRAMS = Path(__file__).with_name("programs")


def printed(*words):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("name", ["f_small.py", "f_noise.py"])
def test_a_branch_that_matters_is_kept(workdir, name):
    shutil.copy(PROGRAMS / name, workdir)
    before = printed(name, "eager")

    repair = shapediag.fix(name, apply=True)

    assert printed(name, "eager") == before
    assert any(each.verdict == "differs" for each in repair.tried), repair.tried


def test_a_fix_must_save_a_graph(workdir):
    shutil.copy(PROGRAMS / "useless_fix_verified.py", workdir)

    repair = shapediag.fix("useless_fix_verified.py")

    assert all("arange" in fix.diff and fix.verification.after.graphs < 4 for fix in repair.fixes), repair


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("wrong_numbers.py", "x.new_empty((torch.sym_min(x.shape[0], 96), *x.shape[1:]))"),
        ("rounded_to_tens.py", "// 10 * 10"),
    ],
)
def test_a_wrong_result_is_repaired(workdir, name, words):
    shutil.copy(PROGRAMS / name, workdir)

    (fix,) = shapediag.fix(name).fixes

    assert fix.safety == "safe" and words in fix.diff and "wrong results" in fix.verification.gain
