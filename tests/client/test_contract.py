"""What a Client promises, whether the engine is in this process or on a server."""

import json
import os

import pytest

import shapediag
from shapediag_proto.tracefile import Trace
from shapediag_proto.v1.service_pb2 import Job
from tests.harness import BRANCH_LINE, SLEEPER, Server, finish, first_line, is_running, write

pytestmark = pytest.mark.processes


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--jobs", 1) as server:
        yield server


@pytest.fixture(params=["embedded", "server"])
def client(request, workdir):
    address = request.getfixturevalue("server").address if request.param == "server" else None
    with shapediag.Client(address) as client:
        client.prune(keep=0)
        yield client


def test_a_failing_target_is_a_result_that_names_the_clients_files(client, workdir):
    write(
        "project/layers/join.py",
        """\
        import torch

        @torch.compile(backend="eager", dynamic=True)
        def join(x, y):
            return x + y
        """,
    )
    write(
        "project/main.py",
        """\
        import os
        os.environ["TORCHDYNAMO_VERBOSE"] = "1"
        import torch._dynamo
        from layers.join import join
        print(torch._dynamo.config.verbose)
        join(torch.ones(4), torch.ones(5))
        """,
    )

    result, stdout, stderr = finish(client.start("project/main.py"))

    assert (result.outcome, result.complete, result.failed) == ("error", True, True)
    assert stdout == "True\n"
    assert f'File "{workdir}/project/main.py", line 6' in stderr
    assert "shapediag_server/worker" not in stderr
    finding = result.findings[0]
    assert finding.kind == "shape_mismatch"
    assert (finding.cause.file, finding.cause.line) == (str(workdir / "project/layers/join.py"), 5)
    assert result.report.working_directory == str(workdir)
    assert client.diagnose(client.traces()[0].id) == result.report


def test_the_trace_says_what_job_was_run_in_the_clients_own_paths(client, workdir):
    write("project/main.py", "")

    client.trace(str(workdir / "project/main.py"), args=["--size", "4"], output="job.sdtrace")

    job = Trace.open("job.sdtrace").header.job
    assert (job.script, job.args, bool(job.args_digest)) == (str(workdir / "project/main.py"), [], True)
    assert (job.working_directory, job.python, job.files) == (str(workdir), "", [])


def test_a_script_runs_as_python_would_run_it(client, workdir):
    write("src/sibling.py", "VALUE = 'sibling'")
    source = """\
import json, os, pickle, sys, sibling
class Local: pass
pickle.dumps(Local())
here = os.path.dirname(__file__)
print(json.dumps([__name__, sys.argv, sys.path[0] == here, os.path.relpath(here), sibling.VALUE, "é"]))
print("warned", file=sys.stderr)
sys.exit(0)
"""
    (workdir / "src/my script.py").write_bytes(b"\xef\xbb\xbf" + source.replace("\n", "\r\n").encode())

    result, stdout, stderr = finish(client.start("src/my script.py", args=["--flag", "a b"]))

    argv = ["src/my script.py", "--flag", "a b"]
    assert json.loads(stdout) == ["__main__", argv, True, "src", "sibling", "é"]
    assert stderr == "warned\n"
    assert (result.outcome, result.complete, result.compiles) == ("ok", True, [])


def test_a_module_runs_with_its_package(client):
    write("pack/__init__.py", "")
    write("pack/parts/name.py", "from .. import deep\nNAME = deep.NAME")
    write("pack/deep.py", "NAME = 'deep'")
    write(
        "pack/__main__.py", "import sys\nfrom .parts import name\nprint(__package__, name.NAME, sys.argv[1:])"
    )

    _, stdout, _ = finish(client.start("-m pack", args=["x"]))

    assert stdout == "pack deep ['x']\n"


def test_included_files_are_there(client):
    write("data/sizes.txt", "4 8")
    write("main.py", "print(open('data/sizes.txt').read())")

    assert finish(client.start("main.py", include=["data"]))[1] == "4 8\n"


def test_output_names_where_the_trace_goes(client, workdir):
    write("main.py", "")

    for _ in range(2):
        result = client.trace("main.py", output="out/main.sdtrace")

    assert result.path == workdir / "out/main.sdtrace"
    assert shapediag.load(result.path).report.target == "main.py"


def test_a_timeout_gives_an_incomplete_trace(client):
    write("main.py", SLEEPER)

    result, _, _ = finish(client.start("main.py", timeout=1))

    assert (result.outcome, result.complete) == ("timeout", False)
    assert "time limit of 1 s" in result.report.gaps[0]


def test_a_job_reports_progress_and_can_be_cancelled(client):
    write("main.py", SLEEPER)
    job = client.start("main.py")
    pid = int(first_line(job))
    assert next(event.progress for event in job.events() if event.HasField("progress")).seconds > 0
    assert job.status().state == Job.RUNNING
    with pytest.raises(shapediag.Error, match="being written"):
        client.delete(job.id)

    job.cancel()
    result, _, _ = finish(job)

    assert (result.outcome, result.complete, job.status().state) == ("crashed", False, Job.CANCELLED)
    assert not is_running(pid)


def test_watching_resumes_after_a_sequence_number(client):
    write("main.py", "print('one')")
    job = client.start("main.py")
    events = list(job.events())

    assert [event.sequence for event in events] == list(range(1, len(events) + 1))
    assert list(client.job(job.id).events(after=2)) == events[2:]
    assert list(job.events(after=10**6)) == events[-1:]
    assert job.wait().outcome == job.wait().outcome == "ok"


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("broken.py", {}, "syntax error at broken.py:2"),
        ("-m absent", {}, "no module named absent"),
        ("fine.py:modle", {}, "fine.py has no modle; nearest: model"),
        ("fine.py", {"dynamic": [0]}, "--dynamic applies to models"),
        ("fine.py", {"python": "/absent/python"}, "not an executable"),
        ("fine.py", {"python": "/bin/false"}, "cannot run a worker with /bin/false"),
    ],
)
def test_a_target_that_cannot_start_raises_and_leaves_no_trace(client, target, options, message):
    write("broken.py", "x = 1\ndef (")
    write("fine.py", "model = None")

    with pytest.raises(shapediag.Error, match=message):
        client.trace(target, **options)

    assert client.traces() == []


def test_a_stored_trace_can_be_listed_queried_fetched_and_deleted(client, pinned_trace):
    local = shapediag.load(pinned_trace)

    info = client.upload(pinned_trace)

    assert (info.target, info.outcome, info.complete, info.compiles) == ("pinned.py", "ok", True, 1)
    assert client.traces() == [info]
    assert client.diagnose(info.id) == local.report
    assert client.why(info.id, f"pinned.py:{BRANCH_LINE}") == local.why(f"pinned.py:{BRANCH_LINE}")
    with pytest.raises(shapediag.Error, match="s123456"):
        client.why(info.id, "s123456")
    assert client.download(info.id, "copy").path.read_bytes() == pinned_trace.read_bytes()
    client.delete(info.id)
    with pytest.raises(shapediag.Error) as refusal:
        client.diagnose(info.id)
    assert refusal.value.code == "NOT_FOUND"


def test_a_trace_larger_than_a_grpc_message_travels_whole(client, pinned_trace, workdir):
    data = pinned_trace.read_bytes() + os.urandom(6 << 20)
    (workdir / "large").write_bytes(data)

    assert client.download(client.upload("large").id).path.read_bytes() == data


def test_prune_removes_the_oldest(client, pinned_trace):
    ids = [client.upload(pinned_trace).id for _ in range(4)]
    newest_first = [info.id for info in client.traces()]
    assert sorted(ids) == sorted(newest_first)

    assert client.prune(older_than=3600) == []
    assert [info.id for info in client.prune(keep=3)] == newest_first[3:]
    assert [info.id for info in client.prune(max_bytes=pinned_trace.stat().st_size)] == newest_first[1:3]
    with pytest.raises(shapediag.Error, match="say what to prune"):
        client.prune()
    assert [info.id for info in client.traces()] == newest_first[:1]


def test_what_is_no_trace_is_not_stored(client):
    with pytest.raises(shapediag.Error, match="not a shapediag trace"):
        client.upload(write("notes.txt", "hello"))

    assert client.traces() == []


@pytest.mark.parametrize("trace_id", ["../outside", "{}/outside", "file:{}/outside.sdtrace", "", "a\0", "."])
def test_an_id_cannot_name_a_file_outside_the_store(client, pinned_trace, workdir, trace_id):
    outside = workdir / "outside.sdtrace"
    outside.write_bytes(pinned_trace.read_bytes())

    for call in (client.diagnose, client.delete, lambda name: client.download(name, "copy")):
        with pytest.raises(shapediag.Error, match="is not a trace id"):
            call(trace_id.format(workdir))
    with pytest.raises(shapediag.Error, match="no job"):
        client.job(trace_id.format(workdir))

    assert outside.exists()
