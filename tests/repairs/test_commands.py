"""`fix` and `verify` as a user runs them."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

import shapediag
from tests.harness import COMMAND, ROOT, assert_refused, eventually, run_cli, write

pytestmark = pytest.mark.processes

TWO_BLOCKERS = """\
import pathlib
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        scale = len(x)  # rows
        return x[: int(x.shape[0] / 2)] * scale

pathlib.Path("checkpoint").write_text("overwritten")
torch.export.export(Model(), (torch.ones(8, 3),), dynamic_shapes=({0: torch.export.Dim.DYNAMIC(min=4)},))
"""
SERVER = """\
import torch

@torch.compile(backend="eager")
def double(x):
    return x * 2

for rows in (3, 4, 5):
    double(torch.rand(rows, 8))
"""
ONLY_UNSAFE = """\
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        kept = x[x > 0]
        if kept.shape[0] > 2:
            return kept.sum(), kept.mean()
        return (x,)

torch.export.export(Model(), (torch.ones(8),))
"""
LIBRARY = """\
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return x * len(x)
"""
USES_LIBRARY = """\
import torch
from models import Model

torch.export.export(Model(), (torch.ones(8),), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
"""


def python(*words, **options):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, **options)


def test_fix_clears_one_blocker_after_another_and_keeps_its_trials_off_the_users_files(workdir):
    (workdir / "model.py").write_bytes(TWO_BLOCKERS.replace("\n", "\r\n").encode())
    write("checkpoint", "precious")

    run = run_cli("fix", "model.py", "--apply", "--format", "json", "-o", "fix.diff")

    answer = json.loads(run.stdout)
    (fix,) = answer["fixes"]
    assert (run.returncode, fix["safety"], answer["remaining"], answer["applied"]) == (0, "safe", [], True)
    assert [each["cause"]["line"] for each in fix["steps"]] == [6, 7]
    assert fix["finding"] == shapediag.load(answer["trace"]).findings[0].id
    repaired = TWO_BLOCKERS.replace("len(x)", "x.shape[0]").replace("int(x.shape[0] / 2)", "x.shape[0] // 2")
    assert (workdir / "model.py").read_bytes() == repaired.replace("\n", "\r\n").encode()
    assert (workdir / "fix.diff").read_bytes() == fix["diff"].encode()
    assert (workdir / "checkpoint").read_text() == "precious"
    assert "its writes are dropped" in run.stderr


@pytest.mark.slow
def test_verify_on_a_server_shows_the_call_that_differs(workdir, serve):
    write("serve.py", SERVER)
    write("wrong.py", SERVER.replace('"eager"', '"eager", dynamic=True').replace("x * 2", "x[:20] * 2"))
    write(
        "wrong.diff",
        subprocess.run(["diff", "-u", "serve.py", "wrong.py"], capture_output=True, text=True).stdout,
    )

    run = run_cli("verify", "serve.py", "--patch", "wrong.diff", "--server", serve().address)

    assert run.returncode == 1
    assert run.stdout.splitlines() == [
        "differs: output has sizes [20, 8], and [21, 8] before the change",
        "  for double(x: 21x8), made from the call at serve.py:8",
        "  the change alters the program: both versions ran in eager mode",
    ]
    assert (workdir / "serve.py").read_text() == SERVER


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["verify", "serve.py"], "--patch"),
        (["verify", "serve.py", "--patch", "absent.diff"], "absent.diff"),
        (["verify", "serve.py", "--patch", "serve.py"], "no unified diff"),
        (["verify", "serve.py", "--since", "HEAD"], "git repository"),
        (["fix", "absent.py"], "no such file"),
        (["fix", "serve.py", "--max-trials", "0"], "--max-trials"),
        (["fix", "serve.py", "-o", "serve.py"], "will not be overwritten"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(workdir, words, reason):
    write("serve.py", SERVER)

    assert_refused(run_cli(*words), reason)


@pytest.mark.slow
def test_a_fix_found_on_a_server_names_the_clients_files_and_verify_agrees(workdir, serve):
    write("serve.py", SERVER)
    for words in (
        ["init"],
        ["add", "serve.py"],
        ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m", "a"],
    ):
        subprocess.run(["git", *words], check=True, capture_output=True)

    repair = shapediag.fix("serve.py", apply=True, server=serve().address)
    found = shapediag.verify("serve.py", since="HEAD")

    assert repair.fixes[0].steps[0].cause.file == str(workdir / "serve.py")
    assert (workdir / "serve.py").read_text() == SERVER.replace('"eager"', '"eager", dynamic=True')
    assert (found.verdict, found.safety, found.gain) == ("verified", "safe", "2 graphs to 1")
    assert "nothing to fix: it runs, with 1 graph" in run_cli("fix", "serve.py").stdout


@pytest.mark.slow
def test_sizes_that_only_the_fix_declares_count_as_checked(workdir):
    write("model.py", (ROOT / "tests/repairs/programs/static_export_not_in_trace.py").read_text())

    run = run_cli("fix", "model.py")

    assert "verified, safe" in run.stdout
    assert "not checked: other sizes" not in run.stdout


@pytest.mark.slow
def test_a_fix_that_loses_inputs_is_withheld_without_unsafe(workdir):
    write("model.py", ONLY_UNSAFE)

    refused = run_cli("fix", "model.py", "--apply")
    allowed = shapediag.fix("model.py", unsafe=True)

    assert (refused.returncode, (workdir / "model.py").read_text()) == (1, ONLY_UNSAFE)
    assert "with --unsafe" in refused.stdout and "no safe fix found" in refused.stdout
    assert allowed.fixes[0].safety == "unsafe"
    assert allowed.fixes[0].verification.losses[0] == "it refuses inputs for which kept.shape[0] <= 2"


@pytest.mark.slow
def test_a_library_is_patched_by_a_module_that_checks_its_version(workdir):
    packages = workdir / "env" / "site-packages"
    write(packages / "models" / "__init__.py", LIBRARY)
    write(packages / "models-1.0.dist-info" / "METADATA", "Name: models\nVersion: 1.0\n")
    write(packages / "models-1.0.dist-info" / "RECORD", "models/__init__.py,,\n")
    write("export.py", USES_LIBRARY)
    env = {"PYTHONPATH": str(packages)}

    run = run_cli("fix", "export.py", "--apply", env=env)

    assert run.returncode == 0, run.stdout
    assert "+++ b/models/__init__.py" in run.stdout and "+        return x * x.shape[0]" in run.stdout
    assert (packages / "models" / "__init__.py").read_text() == LIBRARY
    assert python("export.py", env=os.environ | env).returncode == 0
    write(packages / "models-1.0.dist-info" / "METADATA", "Name: models\nVersion: 1.1\n")
    assert "verified for models 1.0, and 1.1 is installed" in python("export.py", env=os.environ | env).stderr


@pytest.mark.slow
def test_after_ctrl_c_the_best_fix_so_far_is_given_and_not_applied(workdir):
    # With both edits it takes a name that can be seen from outside, and waits.
    name = f"waits-{os.getpid()}"
    text = SERVER.replace("return x * 2", "return x * 2, f'{x.shape[0]} rows' and None").replace(
        "import torch", "import os, torch"
    )
    text += "if 'dynamic' '=True' in open(__file__).read():\n"
    text += f"    os.system('printf {name} > /proc/$$/comm; sleep 600; true')\n"
    write("serve.py", text)
    with subprocess.Popen(
        [*COMMAND, "fix", "serve.py", "--apply"], stdout=subprocess.PIPE, text=True
    ) as process:
        eventually(lambda: any(each.info["name"] == name for each in psutil.process_iter(["name"])))
        process.send_signal(signal.SIGINT)
        output = process.stdout.read()

    assert process.returncode == 130
    assert "verified, safe: 3 graphs to 2" in output and "stopped early: it was cancelled" in output
    assert (workdir / "serve.py").read_text() == text


@pytest.mark.slow
def test_the_example_of_the_readme_prints_what_it_shows(workdir):
    write("examples/masked_mean.py", (ROOT / "examples/masked_mean.py").read_text())

    printed = run_cli("fix", "examples/masked_mean.py").stdout

    shown = (ROOT / "README.md").read_text().partition("fix examples/masked_mean.py\n")[2].partition("```")[0]
    assert "masked_mean.py:14" in shown
    assert {line.rstrip() for line in printed.splitlines()} >= set(shown.splitlines())


@pytest.mark.slow
def test_limits_stop_the_search_and_say_so(workdir):
    write("model.py", TWO_BLOCKERS)

    few, brief = shapediag.fix("model.py", max_trials=1), shapediag.fix("model.py", timeout=0.5)

    assert (list(few.fixes), few.stopped) == ([], "it reached its limit of 1 trial")
    assert (list(brief.fixes), brief.stopped) == ([], "it reached its time limit of 0.5 s")
