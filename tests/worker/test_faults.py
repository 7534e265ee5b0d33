"""However a target dies, its trace can be read and nothing of it keeps running."""

import json
import signal
import subprocess
import tempfile

import pytest

import shapediag
from tests.harness import (
    BRANCH_LINE,
    COMMAND,
    PINNED,
    SLEEPER,
    assert_refused,
    eventually,
    finish,
    first_line,
    is_running,
    run_cli,
    write,
)

pytestmark = pytest.mark.processes

DAEMON = """\
import ctypes, os, signal, subprocess, sys, time
# In a session of its own, and orphaned at once.
subprocess.run(["sh", "-c", "sleep 600 & echo $!"], start_new_session=True)
"""
FAULTS = {
    "segfault": ("ctypes.string_at(0)", {}, "crashed", "SIGSEGV"),
    "kill": ("os.kill(os.getpid(), signal.SIGKILL)", {}, "crashed", "SIGKILL"),
    "kill_group": ("os.killpg(0, signal.SIGTERM)", {}, "crashed", "SIGTERM"),
    "exit": ("os._exit(0)", {}, "ok", "status 0 and skipped its exit handlers"),
    "failed_exit": ("os._exit(3)", {}, "crashed", "status 3 and skipped its exit handlers"),
    "exec": ("os.execlp('true', 'true')", {}, "ok", "replaced itself with true"),
    "memory": ("data = b'x' * (2 << 30); time.sleep(600)", {"memory_limit": 1536 << 20}, "crashed", "memory"),
    "hang": ("ctypes.PyDLL(None).sleep(600)", {"timeout": 3}, "timeout", "time limit"),
    "flood": ("while True: print('x' * 10_000)", {"timeout": 3}, "timeout", "time limit"),
}


@pytest.fixture
def client(workdir):
    with shapediag.Client() as client:
        yield client


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_marks_the_trace_and_leaves_no_process(client, fault):
    code, options, outcome, reason = FAULTS[fault]
    heads = []

    result = client.start(write("main.py", DAEMON + code), **options).wait(
        lambda event: heads.append(event.stdout[:20])
    )

    assert (result.outcome, result.complete) == (outcome, False)
    assert reason in result.report.gaps[0]
    assert not is_running(int(b"".join(heads).split()[0]))


@pytest.mark.parametrize(
    "fault", [name if name == "segfault" else pytest.param(name, marks=pytest.mark.slow) for name in FAULTS]
)
def test_guards_recorded_before_a_fault_are_kept(client, fault):
    code, options, _, _ = FAULTS[fault]
    job = client.start(write("main.py", f"{PINNED}{DAEMON}{code}"), memory_limit=options.get("memory_limit"))

    # Cancelled and not timed out, since no time limit suits every machine's compile.
    result = job.wait(lambda event: job.cancel() if event.stdout and "timeout" in options else None)

    assert not result.complete
    assert BRANCH_LINE in [guard.location.line for guard in result.compiles[0].guards]


def test_a_clean_exit_leaves_no_process_either(client):
    result, stdout, _ = finish(client.start(write("main.py", DAEMON)))

    assert (result.outcome, result.complete) == ("ok", True)
    assert not is_running(int(stdout))


def test_no_output_is_lost_locally(client):
    script = write("main.py", "import sys\nfor n in range(300): sys.stdout.write('x' * 100_000)")

    assert len(finish(client.start(script))[1]) == 30_000_000


def start_sleeper(**options):
    write("main.py", SLEEPER)
    command = [*COMMAND, "trace", "main.py", "--format", "json"]
    cli = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
    return cli, int(cli.stderr.readline())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_gives_a_report_on_an_incomplete_trace(workdir, number):
    cli, pid = start_sleeper()

    cli.send_signal(number)
    stdout, stderr = cli.communicate()

    assert (cli.returncode, stderr) == (128 + number, "")
    assert json.loads(stdout)["complete"] is False
    assert json.loads(run_cli("show", "--format", "json").stdout) == json.loads(stdout)
    assert not is_running(pid)


def test_killing_the_command_itself_leaves_no_process_and_no_scratch_files(workdir, monkeypatch):
    with tempfile.TemporaryDirectory(dir=workdir) as scratch:
        monkeypatch.setenv("TMPDIR", scratch)
        cli, pid = start_sleeper()
        assert list((workdir / scratch).iterdir())

        cli.kill()
        cli.communicate()

        eventually(lambda: not is_running(pid) and not list((workdir / scratch).iterdir()))


def test_memory_that_forked_workers_share_counts_once(client):
    script = """\
        import os, time
        shared = b"x" * (150 << 20)
        children = [os.fork() or time.sleep(0.6) or os._exit(0) for _ in range(6)]
        for child in children:
            os.waitpid(child, 0)
        """

    assert client.trace(write("main.py", script), memory_limit=500 << 20).outcome == "ok"


@pytest.mark.slow
def test_a_trace_that_cannot_be_written_says_so(client):
    limit = (
        "import resource, torch\nresource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))\n"
    )

    result = client.trace(write("main.py", limit + PINNED))

    assert (result.outcome, result.complete) == ("ok", False)
    assert "could not be written to its end: file too large" in result.report.gaps[0]


def test_a_second_command_is_kept_from_the_firsts_output(client):
    first = client.start(write("main.py", SLEEPER), output="run.sdtrace")
    first_line(first)

    assert_refused(
        run_cli("trace", write("other.py", ""), "-o", "run.sdtrace"), "another recording is writing"
    )
    with pytest.raises(shapediag.Error, match="another recording"):
        shapediag.record("run.sdtrace")

    first.cancel()
    assert first.wait().report.target == "main.py"
    assert client.trace("other.py", output="run.sdtrace").report.target == "other.py"
