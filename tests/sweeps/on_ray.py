"""A sweep on two Ray nodes. `make test-ray` runs this in a network namespace; pytest does not collect it."""

import json
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.harness import COMMAND, assert_refused, eventually, is_running, run_cli, write

ADDRESS = "127.0.0.1:6379"
HELD = """\
import os, pathlib, time, torch
folder = pathlib.Path({folder!r})
(folder / f"started-{{os.getpid()}}").touch()
while (folder / "hold").exists():
    time.sleep(0.05)
torch.compile(lambda x: x + 1, backend="eager", dynamic=True)(torch.ones(4))
"""


@pytest.fixture(scope="module", autouse=True)
def cluster():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this with `make test-ray`"
    with tempfile.TemporaryDirectory(prefix="ray") as home, pytest.MonkeyPatch.context() as patch:
        # Without this file the head asks cloud metadata services where it is, even with reporting off.
        write(Path(home, "ray_bootstrap_config.yaml"), "max_workers: 1\n")
        for name, value in {"HOME": home, "RAY_TMPDIR": home, "RAY_USAGE_STATS_ENABLED": "0"}.items():
            patch.setenv(name, value)
        # On any system, this has Ray use loopback instead of looking for a route to a public address.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        from ray.cluster_utils import Cluster

        nodes = Cluster()
        try:
            each = {"num_cpus": 1, "num_gpus": 0, "include_dashboard": False}
            nodes.add_node(gcs_server_port=6379, **each)
            nodes.add_node(**each)
            yield
        finally:
            nodes.shutdown()


def comparable(stdout):
    document = json.loads(stdout)
    assert all(Path(row["trace"]).is_file() for row in document["rows"])
    return [row | {"seconds": 0, "trace": "", "cause": timeless(row["cause"])} for row in document["rows"]]


def timeless(finding):
    return finding and {name: finding[name] for name in ("kind", "title", "cause", "mechanism")}


def held_jobs(folder):
    return [int(path.name.partition("-")[2]) for path in folder.glob("started-*")]


def ray_worker_of(pid):
    return next(parent for parent in psutil.Process(pid).parents() if parent.cmdline()[0].startswith("ray::"))


def test_two_nodes_give_the_local_rows_although_a_worker_is_killed(workdir, models):
    for name in ("one.py", "two.py"):
        write(name, HELD.format(folder=str(workdir)))
    targets = ["one.py", "two.py", "models.py:pinned", "models.py:folds", "torchvision:squeezenet1_1"]
    words = ["sweep", *targets, "--backend", "aot_eager", "--format", "json"]
    write("hold", "")

    with subprocess.Popen([*COMMAND, *words, "--ray", ADDRESS], stdout=subprocess.PIPE, text=True) as sweep:
        try:
            eventually(lambda: len(held_jobs(workdir)) == 2 or sweep.poll() is not None)
            first, second = held_jobs(workdir)
            assert ray_worker_of(first).ppid() != ray_worker_of(second).ppid()
            ray_worker_of(first).kill()
            eventually(lambda: not is_running(first))
        finally:
            (workdir / "hold").unlink()
        remote, _ = sweep.communicate()

    assert len(held_jobs(workdir)) == 3
    rows = comparable(remote)
    assert [row["status"] for row in rows] == ["pass", "pass", "pass", "fail_to_run", "pass"]
    assert rows == comparable(run_cli(*words, "-j", "2").stdout)


def test_an_interrupt_ends_the_jobs_on_the_nodes(workdir):
    write("one.py", HELD.format(folder=str(workdir)))
    write("hold", "")
    with subprocess.Popen([*COMMAND, "sweep", "one.py", "--ray", ADDRESS]) as sweep:
        (pid,) = eventually(lambda: held_jobs(workdir))
        sweep.terminate()
    assert sweep.returncode == 143
    eventually(lambda: not is_running(pid))


def test_a_timed_job_is_not_held_to_one_thread(workdir):
    write(
        "threads.py",
        f"import os\nopen({str(workdir / 'seen')!r}, 'w').write(os.getenv('OMP_NUM_THREADS', ''))",
    )

    for options, threads in (([], "1"), (["--time"], "")):
        run_cli("sweep", "threads.py", "--ray", ADDRESS, *options)
        assert (workdir / "seen").read_text() == threads


def test_what_the_cluster_cannot_do_is_refused(workdir):
    for target in ("timm:resnet18", write("script.py", "")):
        assert_refused(run_cli("sweep", target, "--device", "cuda", "--ray", ADDRESS), "has none")
    assert_refused(run_cli("sweep", "timm:resnet18", "--ray", "127.0.0.1:1"), "cannot join")
