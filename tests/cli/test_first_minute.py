"""What a newcomer meets: the demo, commands as people type them, help, and slips of the finger."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import shapediag
from shapediag.cli._usage import COMMANDS, JOBS, example
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.jobs.stderr import Sorter
from shapediag_server.worker.launch import TRACEBACK_MARK
from tests.harness import COMMAND, ROOT, assert_refused, run_cli, write

pytestmark = pytest.mark.processes

ECHO = "import sys\nprint(sys.argv[1:], sys.executable)\n"
FAILING = """\
import sys, torch

def step(x):
    return x + 1 if x.sum().item() > 0 else x

def fail():
    torch.compile(step, backend="eager", fullgraph=True)(torch.ones(3, dtype=torch.long))
"""


def folded(run):
    (path,) = re.findall(r"are in (.+); --verbose shows them", run.stderr)
    return Path(path).read_text()


def test_the_demo_fits_in_40_lines_and_loses_nothing(workdir):
    recipe = (ROOT / "Makefile").read_text().partition("\ndemo:")[2].splitlines()[1]
    *words, script = recipe.partition(";")[0].split()[1:]

    run = run_cli(*words, ROOT / script)

    assert run.returncode == 1
    assert len((run.stderr + run.stdout).splitlines()) <= 30
    assert run.stdout.startswith("error[division_by_zero]")
    assert all(words in folded(run) for words in ("failed to eval mod", "Traceback", "Modulo by zero"))
    assert "\x1e" not in folded(run)
    run_cli("prune", "--keep", 0)
    assert not list(workdir.glob(".shapediag/*.sdtrace*"))


@pytest.mark.slow
def test_an_exports_graph_is_folded_and_the_programs_own_output_is_not(workdir):
    own = "import atexit, sys\nprint('first', file=sys.stderr)\natexit.register(print, 'last', file=sys.stderr)\n"
    write("main.py", own + (ROOT / "examples/masked_mean.py").read_text())

    run, verbose = run_cli("trace", "main.py"), run_cli("trace", "main.py", "--verbose")

    assert run.stderr.splitlines()[:-2] == ["first", "last"]
    assert "def forward(self, arg0_1" in folded(run)
    assert verbose.stderr.splitlines()[2:-2] == folded(run).splitlines()[1:]


@pytest.mark.slow
def test_an_error_that_is_not_explained_comes_through_while_the_program_lives(workdir):
    write(
        "main.py", "import atexit, time, torch\natexit.register(time.sleep, 600)\ntorch.load('absent.pt')\n"
    )
    with subprocess.Popen([*COMMAND, "trace", "main.py"], stderr=subprocess.PIPE, text=True) as command:
        try:
            line = next(line for line in command.stderr if "Error" in line or "s: nothing" in line)
        finally:
            command.terminate()

    assert line.startswith("FileNotFoundError")


def test_torchs_lines_are_told_from_the_programs_wherever_the_pipe_cuts_them():
    logged = b"[rank1]:W0102 03:04:05.678901 42 /env/torch/fx/sym_node.py:15] [0/0] failed\n"
    asked_for = logged.replace(b":W", b":I")
    data = b" 50%|" + logged + asked_for + f"[rank1]: {TRACEBACK_MARK}Traceback\n".encode() + b"bye"
    for cut in range(len(data)):
        sorter, parts = Sorter(), dict.fromkeys(pb.JobEvent.Part.values(), b"")
        for event in (*sorter.events(data[:cut], more=True), *sorter.events(data[cut:], more=False)):
            parts[event.part] += event.stderr

        assert list(parts.values()) == [b" 50%|" + asked_for + b"bye", logged, b"[rank1]: Traceback\n"]


@pytest.mark.parametrize(
    "typed",
    [
        "python train.py --epochs 3 -o out -v",
        "--timeout 60 -- python3 -u train.py --epochs 3 -o out -v",
        f"--format=text {sys.executable} -m pkg --epochs 3 -o out -v",
        "launch --epochs 3 -o out -v",
        "train.py --timeout 60 -- --epochs 3 -o out -v",
    ],
    ids=["script", "after dashes", "module", "installed command", "released form"],
)
def test_a_command_keeps_its_own_options(workdir, typed):
    write("train.py", ECHO)
    write("pkg/__main__.py", ECHO)
    write("bin/launch", f"#!{sys.executable}\n{ECHO}").chmod(0o755)

    path = os.pathsep.join([f"{workdir}/bin", os.path.dirname(sys.executable)])
    run = run_cli("trace", *shlex.split(typed), env={"PATH": path})

    assert run.stdout.startswith("['--epochs', '3', '-o', 'out', '-v']"), run.stderr
    assert run.returncode == 0


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("trace python -c pass", "put the code in a file"),
        ("trace python absent", "no such file: absent"),
        ("trace sh train.sh", "sh is not a Python program"),
        ("trace train.py --epochs 3", "shapediag trace python train.py --epochs"),
        ("trace pyhton train.py --epochs 3", "did you mean python?"),
        ("trcae train.py", "did you mean trace?"),
        ("train.py", "shapediag trace train.py"),
    ],
)
def test_a_slip_gets_the_way_out(workdir, typed, words):
    assert_refused(run_cli(*typed.split()), words)


@pytest.mark.slow
def test_pytest_as_typed(workdir):
    write("test_step.py", FAILING + "\ndef test_step():\n    fail()\n\ndef test_other():\n    pass\n")

    run = run_cli("trace", "--format", "json", "pytest", "-q", "-k", "not other", "test_step.py")

    first, *others = json.loads(run.stdout)["findings"]
    assert (run.returncode, first["kind"], first["cause"]["line"], others) == (1, "data_dependent", 4, [])
    assert "1 failed, 1 deselected" in run.stderr
    assert json.loads(run.stdout)["outcome"] == "error"


@pytest.mark.slow
def test_torchrun_as_typed_folds_each_ranks_traceback(workdir):
    start = "import torch.distributed as dist\ndist.init_process_group('gloo')\ndist.barrier()\nfail()\n"
    write("train.py", FAILING + start)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--nproc-per-node", 2, "--master-addr=127.0.0.1", f"--master-port={port}"]

    run = run_cli("trace", "torchrun", *options, "train.py", env={"GLOO_SOCKET_IFNAME": "lo"})

    assert run.stdout.startswith("error[data_dependent]")
    assert "Traceback" not in run.stderr
    assert re.search(r"\[rank\d\]: Traceback.*ChildFailedError", folded(run), re.DOTALL)


def test_help_is_by_job_and_each_example_uses_real_options():
    shown = run_cli("help").stdout
    modules = {path.stem.rstrip("_") for path in (ROOT / "client/shapediag/cli").glob("[a-z]*.py")}

    assert set(COMMANDS) == modules
    assert all(f"{job}:" in shown for job in JOBS)
    assert all(example(name) in shown for name in COMMANDS)


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_shows_an_example_of_its_own_options(name):
    options, _, shown = run_cli(name, "--help").stdout.partition("Example:")

    assert shown.strip() == example(name)
    assert all(each in options for each in re.findall(r" (--?[a-z]+)", shown.partition(" python ")[0]))


def test_a_mistyped_size_gets_the_nearest(pinned_trace):
    result = shapediag.load(pinned_trace)

    for ask, meant in (
        (lambda: result.why("x.shpe[1]"), "x.shape[1]"),
        (lambda: result.assert_dynamic("xs.shape[0]"), "x.shape[0]"),
        (lambda: result.try_sizes(xs=(6, 8)), "x"),
    ):
        with pytest.raises(shapediag.Error, match=re.escape(f"did you mean {meant}?")):
            ask()
