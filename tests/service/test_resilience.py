import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import shapediag
from shapediag.backends.remote import Remote
from shapediag_proto.v1 import service_pb2 as pb
from tests.harness import PIN_LINE, PINNED, SLEEPER, eventually, finish, first_line, is_running, write

pytestmark = pytest.mark.processes


def test_a_killed_server_restarts_with_its_traces_and_marks_its_jobs_lost(serve, pinned_trace):
    server, data = serve("--jobs", 1), pinned_trace.read_bytes()
    client = shapediag.Client(server.address)
    kept = client.upload(pinned_trace)
    finished = client.start(write("done.py", ""))
    finished.wait()
    running, queued = client.start(write("main.py", SLEEPER)), client.start("main.py")
    pid = int(first_line(running))
    killed = threading.Event()

    def stalled_upload():
        yield pb.TraceChunk(total_bytes=len(data), data=data[:500])
        killed.wait(120)

    with ThreadPoolExecutor() as pool:
        upload = pool.submit(
            Remote(server.address, None, None).call, "UploadTrace", stalled_upload(), pb.TraceInfo
        )
        watcher = pool.submit(finish, running)
        eventually(lambda: list(server.store.glob("*.partial")))
        server.kill()
        killed.set()
        eventually(lambda: not is_running(pid))
        serve(listen=server.address)

        assert isinstance(upload.exception(), shapediag.Error)
        result = watcher.result()[0]

    assert (result.outcome, result.complete) == ("crashed", False)
    states = [job.status().state for job in (finished, running, queued)]
    assert states == [pb.Job.FINISHED, pb.Job.LOST, pb.Job.LOST]
    assert {info.id for info in client.traces()} == {kept.id, finished.id, running.id}
    assert client.download(kept.id).path.read_bytes() == data
    assert not list(server.store.glob("*.partial"))


def test_a_stopping_server_tells_its_watchers_and_leaves_no_process(serve):
    server = serve()
    job = shapediag.Client(server.address).start(write("main.py", SLEEPER))
    pid, events = int(first_line(job)), job.events()
    next(events)

    # A watcher goes on reading. gRPC may drop what was not read when the connection closes.
    with ThreadPoolExecutor() as pool:
        watched = pool.submit(list, events)
        assert server.stop() == 0

    assert watched.result()[-1].job.state == pb.Job.LOST
    assert not is_running(pid)


def test_a_job_outlives_its_client_and_another_resumes_the_watch(serve, workdir):
    address = serve().address
    gate = f"while not os.path.exists({str(workdir / 'go')!r}): time.sleep(0.05)"
    write("main.py", f"import os, time\nos.write(1, b'before')\n{gate}\nos.write(1, b'after')")
    with shapediag.Client(address) as first:
        job = first.start("main.py")
        seen = next(event.sequence for event in job.events() if event.stdout)

    write("go", "")

    assert b"".join(event.stdout for event in shapediag.Client(address).job(job.id).events(seen)) == b"after"


def test_32_clients_at_once_each_get_their_own_answers(serve, pinned_trace):
    address, expected = serve("--jobs", 2).address, shapediag.load(pinned_trace)
    barrier = threading.Barrier(32)

    def work(n):
        with shapediag.Client(address) as client:
            barrier.wait()
            job = client.start(write(f"job{n}.py", f"print({n})")) if n % 2 else None
            uploaded = client.upload(pinned_trace).id
            assert uploaded in [info.id for info in client.traces()]
            assert client.diagnose(uploaded) == expected.report
            assert client.why(uploaded, "x.shape[0]") == expected.why("x.shape[0]")
            if job is None:
                return [uploaded]
            result, stdout, _ = finish(job)
            assert (result.report.target, result.outcome, stdout) == (f"job{n}.py", "ok", f"{n}\n")
            return [uploaded, job.id]

    with ThreadPoolExecutor(32) as pool:
        acknowledged = [trace_id for ids in pool.map(work, range(32)) for trace_id in ids]

    assert sorted(info.id for info in shapediag.Client(address).traces()) == sorted(acknowledged)


def test_a_worker_started_ahead_serves_one_job_unless_that_job_configures_torch(serve, workdir):
    server = serve("--jobs", 1, start_ahead=True)
    client = shapediag.Client(server.address)
    eventually(lambda: client.info().ready_workers)
    ahead = {process.pid for process in psutil.Process(server.process.pid).children(recursive=True)}
    write("configures.py", "import os, sys\nos.environ['X'] = '1'\nprint('torch' in sys.modules)")

    assert finish(client.start("configures.py"))[1] == "False\n"
    result, stdout, _ = finish(client.start(write("main.py", PINNED + "import os\nprint(os.getpid())")))

    assert int(stdout) in ahead
    assert not is_running(int(stdout))
    assert result.complete
    assert (result.findings[0].cause.file, result.findings[0].cause.line) == (
        str(workdir / "main.py"),
        PIN_LINE,
    )


@pytest.mark.slow
def test_a_worker_that_died_while_waiting_is_replaced(serve):
    server = serve("--jobs", 1, start_ahead=True)
    client = shapediag.Client(server.address)
    eventually(lambda: client.info().ready_workers)
    psutil.Process(server.process.pid).children(recursive=True)[-1].kill()
    eventually(lambda: not client.info().ready_workers)

    assert client.trace(write("main.py", "")).outcome == "ok"
