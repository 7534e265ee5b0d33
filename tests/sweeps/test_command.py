"""The command on scripts that never import torch, which start in a fraction of a second."""

import csv
import io
import json
import signal
import subprocess

import pytest

from tests.harness import COMMAND, assert_refused, eventually, is_running, run_cli, write

pytestmark = pytest.mark.processes

HELD = """\
import os, pathlib, time
pathlib.Path("pid").write_text(str(os.getpid()))
while pathlib.Path("hold").exists():
    time.sleep(0.05)
"""


def statuses(run):
    return {row["name"]: row["status"] for row in json.loads(run.stdout)["rows"]}


def test_limits_and_crashes_cost_one_row_each(workdir):
    write("cases/fine.py", "print('not for the table')")
    write("cases/greedy.py", "import time\nheld = b'x' * (400 << 20)\ntime.sleep(600)")
    write("cases/killed.py", "import os\nos.abort()")
    write("slow.py", "import time\ntime.sleep(600)")

    run = run_cli("sweep", "cases/*.py", "--memory-limit", "200M", "-j", "2", "--format", "json")
    slow = run_cli("sweep", "slow.py", "--timeout", "0.5", "--format", "json")

    assert run.returncode == slow.returncode == 1
    assert statuses(run) == {
        "cases/fine.py": "pass",
        "cases/greedy.py": "OOM",
        "cases/killed.py": "fail_to_run",
    }
    assert "[3/3]" in run.stderr
    (row,) = json.loads(slow.stdout)["rows"]
    assert (row["status"], row["complete"], row["guards"], row["cause"]) == ("timeout", False, None, None)


def test_an_interrupted_sweep_stops_its_job_and_resumes(workdir):
    write("first.py", "open('runs', 'a').write('x')")
    write("second.py", HELD)
    write("hold", "")
    words = ["sweep", "first.py", "second.py", "--format", "json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, *words], text=True, **pipes) as sweep:
        assert "first.py: pass" in sweep.stderr.readline()
        pid = int(eventually(lambda: (workdir / "pid").exists() and (workdir / "pid").read_text()))
        sweep.send_signal(signal.SIGINT)
        partial, _ = sweep.communicate()
    assert sweep.returncode == 130
    assert json.loads(partial)["not_run"] == ["second.py"]
    assert not is_running(pid)

    (workdir / "hold").unlink()
    assert statuses(run_cli(*words, "--resume")) == {"first.py": "pass", "second.py": "pass"}
    assert (workdir / "runs").read_text() == "x"

    write("first.py", "open('runs', 'a').write('y')")
    run_cli(*words, "--resume")
    assert (workdir / "runs").read_text() == "xy"


def test_names_stay_text_in_every_form(workdir):
    name = "=SUM(1)<img src=x>.py"
    write(name, "")

    run = run_cli("sweep", name, "--format", "csv", "-o", "t.html", "-o", "t.json", "-o", "t.csv")

    assert run.returncode == 0
    assert [row["name"] for row in csv.DictReader(io.StringIO(run.stdout))] == [f"'{name}"]
    assert json.loads((workdir / "t.json").read_text())["rows"][0]["name"] == name
    page = (workdir / "t.html").read_text()
    assert "<img" not in page and "&lt;img src=x&gt;" in page
    assert "1 of 1 passed" in run_cli("triage", "t.csv").stdout


def test_expected_results_fail_on_a_change_until_updated(workdir):
    write("a.py", "")
    file = write("e.csv", "name,accuracy,graph_breaks\n\n\n\na.py,fail_to_run,0\n\n\n\nother,pass,3\n")
    words = ["sweep", "a.py", "--expected", file, "--resume"]

    before, update, after = run_cli(*words), run_cli(*words, "--update"), run_cli(*words)

    assert (before.returncode, update.returncode, after.returncode) == (1, 0, 0)
    assert "improved a.py" in before.stdout and "1 of its models not run" in before.stderr
    assert file.read_text() == "name,accuracy,graph_breaks\n\n\n\na.py,pass,0\n\n\n\nother,pass,3\n"


def test_a_table_cannot_have_a_file_run(workdir):
    write("payload.py", "open('ran', 'w')")
    write("t.csv", "name,status\npayload.py,PASS\npayload:main,PASS\n")

    run = run_cli("sweep", "--table", "t.csv", "--format", "json")

    assert set(statuses(run).values()) == {"unavailable"}
    assert run.returncode == 1 and not (workdir / "ran").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name targets"),
        (["none/*.py"], "nothing matches"),
        (["a.py", "absent.py"], "no such file"),
        (["t.csv"], "--table"),
        (["--table", "t.csv", "vgg*"], "no model vgg*"),
        (["--table", "t.csv", "-o", "t.csv"], "would replace"),
        (["a.py", "-o", "absent/t.csv"], "cannot write"),
        (["a.py", "--expected", "t.csv"], "needs the header"),
        (["a.py", "--update"], "--expected"),
        (["a.py", "--torchbench", "."], "not a TorchBench checkout"),
        (["a.py", "--ray", "local"], "HOST:PORT"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(workdir, words, message):
    write("a.py", "open('ran', 'w')")
    write("t.csv", "name,status\nresnet18,PASS\n")
    assert_refused(run_cli("sweep", *words), message)
    assert not (workdir / "ran").exists()
