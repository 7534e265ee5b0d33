import os
import subprocess
from uuid import UUID

import pytest

import shapediag
from shapediag.backends.remote import Remote
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.jobs.events import WINDOW_BYTES
from tests.harness import SLEEPER, eventually, finish, first_line, write

pytestmark = pytest.mark.processes


def test_a_full_queue_is_refused_until_there_is_room(serve):
    client = shapediag.Client(serve("--jobs", 1, "--queue", 1).address)
    script = write("main.py", SLEEPER)
    first_line(client.start(script))
    waiting = client.start(script)

    with pytest.raises(shapediag.Error, match="queue is full") as refusal:
        client.start(script)

    assert refusal.value.code == "RESOURCE_EXHAUSTED"
    waiting.cancel()
    with pytest.raises(shapediag.Error, match="never started"):
        waiting.wait()
    assert client.start(script).status().state == pb.Job.QUEUED


def test_a_full_store_refuses_more_until_it_is_pruned(serve, pinned_trace):
    client = shapediag.Client(serve("--max-store", 2 * pinned_trace.stat().st_size).address)
    kept = {client.upload(pinned_trace).id for _ in range(2)}

    for add in (lambda: client.upload(pinned_trace), lambda: client.start(write("main.py", ""))):
        with pytest.raises(shapediag.Error, match="store is full"):
            add()

    assert {info.id for info in client.traces()} == kept
    client.prune(keep=1)
    assert client.upload(pinned_trace).complete


def test_the_servers_limits_bind_whatever_a_client_asks(serve, pinned_trace):
    client = shapediag.Client(serve("--timeout", 2, "--max-trace", "1K").address)

    assert client.trace(write("main.py", SLEEPER), timeout=600).outcome == "timeout"
    with pytest.raises(shapediag.Error, match="the limit is 1,024"):
        client.upload(pinned_trace)


def test_a_flood_of_output_is_kept_only_in_part(serve):
    client = shapediag.Client(serve().address)
    job = client.start(write("main.py", "for n in range(400): print('x' * 100_000)\nprint('last')"))
    eventually(lambda: job.status().state == pb.Job.FINISHED)

    result, stdout, stderr = finish(job)

    assert (result.outcome, stdout[-5:]) == ("ok", "last\n")
    assert len(stdout) <= WINDOW_BYTES
    assert "no longer kept" in stderr


def test_bundles_stay_inside_their_folder_and_their_limits(serve, workdir):
    remote = Remote(serve().address, None, None)

    def create(*files, **fields):
        sent = [pb.BundleFile(path=path, content=content) for path, content in files]
        return remote.call("CreateJob", pb.JobSpec(**{"script": "a.py"} | fields, files=sent), pb.Job)

    for path in (f"{workdir}/escaped", f"../../..{workdir}/escaped", "a/../../escaped", "", "a\0"):
        with pytest.raises(shapediag.Error, match="must be relative"):
            create(("a.py", b""), (path, b""))
    with pytest.raises(shapediag.Error, match="not among the source files"):
        create(script=str(write(workdir / "local.py", "")))
    with pytest.raises(shapediag.Error, match="the limit is 33,554,432"):
        create(("a.py", bytes(33 << 20)))
    with pytest.raises(shapediag.Error, match="the limit is 5,000"):
        create(*[(f"{n}.py", b"") for n in range(5001)])
    job = create((f"{workdir}/escaped/a.py"[1:], b""), working_directory=f"../../..{workdir}/escaped")

    events = list(remote.stream("WatchJob", pb.WatchJobRequest(id=job.id), pb.JobEvent))
    assert events[-1].job.state == pb.Job.FINISHED
    assert not (workdir / "escaped").exists()


def test_only_imported_files_are_sent(serve):
    write("main.py", "import os, used\nprint(sorted(name for name in os.listdir() if name.endswith('.py')))")
    write("used.py", "")
    write("private.py", "")

    assert finish(shapediag.Client(serve().address).start("main.py"))[1] == "['main.py', 'used.py']\n"


def test_an_upload_that_is_cut_short_is_not_kept(serve, pinned_trace):
    server, data = serve(), pinned_trace.read_bytes()
    chunks = iter([pb.TraceChunk(total_bytes=len(data), data=data[:500])])

    with pytest.raises(shapediag.Error, match="ended after 500 of"):
        Remote(server.address, None, None).call("UploadTrace", chunks, pb.TraceInfo)

    assert not [*server.store.glob("*.sdtrace"), *server.store.glob("*.partial")]


# Of three GPUs, the last on the bus is the fastest.
DRIVER = """\
#include <string.h>
int cuInit(int flags) { return 0; }
int cuDeviceGetCount(int *count) { *count = 3; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = (ordinal + 2) % 3; return 0; }
int cuDeviceGetUuid(char *uuid, int device) { memset(uuid, 0xaa + 0x11 * device, 16); return 0; }
"""


def test_each_running_job_gets_a_gpu_of_its_own_by_cudas_numbers(serve, workdir):
    uuids = {letter: f"GPU-{UUID(letter * 32)}" for letter in "abc"}
    listing = "".join(f"echo '{uuid}, 81559, NVIDIA H100'\n" for uuid in uuids.values())
    write("bin/nvidia-smi", f"#!/bin/sh\n{listing}").chmod(0o755)
    subprocess.run(
        ["cc", "-shared", "-fPIC", write("driver.c", DRIVER), "-o", "bin/libcuda.so.1"], check=True
    )
    env = {"PATH": f"{workdir}/bin:{os.environ['PATH']}", "LD_LIBRARY_PATH": f"{workdir}/bin"}
    client = shapediag.Client(serve(env=env | {"CUDA_VISIBLE_DEVICES": "0,GPU-b"}).address)
    write("main.py", "import os, time\nprint(int(os.environ['CUDA_VISIBLE_DEVICES']))\ntime.sleep(600)")

    jobs = [client.start("main.py") for _ in range(3)]

    assert [gpu.uuid for gpu in client.info().gpus] == [uuids["c"], uuids["b"]]
    assert {first_line(job): job.status().gpu for job in jobs[:2]} == {"0": uuids["c"], "2": uuids["b"]}
    assert jobs[2].status().state == pb.Job.QUEUED
