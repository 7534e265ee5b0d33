import json
import os
import pty
import subprocess

import pytest

from tests.harness import BRANCH_LINE, COMMAND, PIN_LINE, assert_refused, run_cli, write

pytestmark = pytest.mark.processes


def on_a_terminal(*args, **env):
    ours, theirs = pty.openpty()
    inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    process = subprocess.Popen(
        [*COMMAND, *map(str, args)], stdout=theirs, stderr=theirs, env=inherited | {"TERM": "xterm"} | env
    )
    os.close(theirs)
    screen = b""
    with open(ours, "rb", buffering=0) as terminal:
        try:
            while data := terminal.read(4096):
                screen += data
        except OSError:
            # Linux's way of saying that the other side has closed.
            pass
    process.wait()
    return screen.decode()


def test_json_is_alone_on_standard_output(workdir):
    write("main.py", "import sys\nprint('[bold]out', sys.argv[1:])")

    run = run_cli("trace", "main.py", "--format", "json", "--", "--format", "-o")

    assert (run.returncode, run.stderr) == (0, "[bold]out ['--format', '-o']\n")
    document = json.loads(run.stdout)
    assert (document["schema"], document["outcome"], document["complete"]) == (1, "ok", True)
    assert (document["compiles"], document["findings"]) == ([], [])
    assert os.path.dirname(document["trace"]) == str(workdir / ".shapediag")


def test_a_module_gets_its_arguments_and_home_moves_the_store(workdir):
    write("tool.py", "import sys\nprint(sys.argv[1:], end='')")

    run = run_cli("trace", "-m", "tool", "--", "a", "-b", env={"SHAPEDIAG_HOME": "elsewhere"})

    assert run.stdout.startswith("['a', '-b']\n")
    assert len(list(workdir.glob("elsewhere/*.sdtrace"))) == 1
    assert not (workdir / ".shapediag").exists()


def test_a_target_that_dies_exits_1_and_so_does_showing_it(workdir):
    write("main.py", "import os\nos._exit(7)")

    traced, shown = run_cli("trace", "main.py"), run_cli("show")

    assert traced.returncode == shown.returncode == 1
    assert traced.stdout == shown.stdout
    assert "status 7" in shown.stdout


def test_warnings_exit_0(workdir, pinned_trace):
    run = run_cli("show", pinned_trace)

    assert run.returncode == 0
    assert f"pinned.py:{PIN_LINE}" in run.stdout
    assert "\x1b" not in run.stdout
    assert len(run_cli("show", pinned_trace, "--verbose").stdout) > len(run.stdout)


def test_colour_needs_a_terminal_and_respects_no_color(workdir, pinned_trace):
    assert "33m" in on_a_terminal("show", pinned_trace)
    assert "33m" not in on_a_terminal("show", pinned_trace, NO_COLOR="1")


def test_a_terminal_shows_progress(workdir):
    assert "s: nothing compiled yet" in on_a_terminal("trace", write("main.py", "import time\ntime.sleep(4)"))


def test_why_takes_a_file_an_id_or_the_newest(workdir, pinned_trace):
    trace_id = run_cli("upload", pinned_trace).stdout.strip()

    answers = {run_cli("why", *trace, "x.shape[0]").stdout for trace in ([pinned_trace], [trace_id], [])}

    assert len(answers) == 1
    assert f"pinned.py:{BRANCH_LINE}" in answers.pop()
    assert json.loads(run_cli("why", "x.shape[0]", "--format", "json").stdout)["histories"]
    assert_refused(run_cli("why", "s123456"), "s123456")
    assert_refused(run_cli("why", pinned_trace), "SUBJECT")


@pytest.mark.slow
def test_the_commands_work_through_a_server(serve, pinned_trace):
    server = ("--server", serve().address)

    assert run_cli("trace", write("main.py", "print('remote')"), *server).stdout.startswith("remote\n")
    trace_id = run_cli("upload", pinned_trace, *server).stdout.strip()
    assert run_cli("show", trace_id, *server).stdout == run_cli("show", pinned_trace).stdout
    assert [row.split()[-1] for row in run_cli("list", *server).stdout.splitlines()[1:]] == [
        "pinned.py",
        "main.py",
    ]
    assert run_cli("prune", "--keep", 1, *server).stdout.startswith("deleted 1 trace,")
    assert run_cli("prune", trace_id, *server).returncode == 0
    assert json.loads(run_cli("list", "--format", "json", *server).stdout)["traces"] == []


@pytest.mark.slow
def test_doctor_passes_here(workdir):
    run = run_cli("doctor", "--format", "json")

    assert (run.returncode, json.loads(run.stdout)["problems"]) == (0, [])
    assert "torch" in json.loads(run.stdout)["versions"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("trace", "name a target"),
        ("trace absent.py", "no such file: absent.py"),
        ("trace absent.py:model", "no such file: absent.py"),
        ("trace broken.py", "syntax error at broken.py:1"),
        ("trace .", "is a directory"),
        ("trace hf:./absent", "no config.json"),
        ("trace timm:resnet18 --input 4xx3", "--input '4xx3' is malformed"),
        ("trace timm:resnet18 --dynamic batch", "--dynamic 'batch' is malformed"),
        ("trace timm:resnet18 --export --backend eager", "either --export or --backend"),
        ("trace main.py --timeout 0", "positive"),
        ("trace main.py --memory-limit lots", "is not a size"),
        ("trace main.py -o main.py", "will not be overwritten"),
        ("trace main.py -o main.py/trace", "cannot write"),
        ("trace main.py --server nonsense", "is not an address"),
        ("trace main.py --server unix:/absent/socket", "cannot reach the server at unix:/absent/socket"),
        ("show", "there is no trace in"),
        ("show [red]absent", "cannot read"),
        ("show main.py", "main.py is not a shapediag trace"),
        ("show .", "is a directory"),
        ("prune", "say what to delete"),
        ("prune --older-than 7", "is not an age"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(workdir, args, message):
    write("main.py", "print('a program that is longer than the preamble of a trace')")
    write("broken.py", "def (")

    assert_refused(run_cli(*args.split()), message)
