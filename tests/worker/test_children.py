"""A target's own processes: ranks, spawned and forked children, and DataLoader workers."""

import socket

import pytest

import shapediag
from tests.harness import write

pytestmark = pytest.mark.processes

BRANCH = """\
import torch

@torch.compile(backend="eager", dynamic=True)
def step(x):
    return x + 1 if x.shape[0] > 8 else x
"""


def test_children_that_compile_are_recorded_and_loader_workers_are_not(workdir):
    write(workdir / "model.py", BRANCH)
    write(workdir / "site" / "sitecustomize.py", "import os; os.environ['CUSTOMISED'] = str(os.getpid())")
    write(
        workdir / "main.py",
        """
        import multiprocessing, os, subprocess, sys, torch
        from model import step

        for batch in torch.utils.data.DataLoader(torch.ones(10), batch_size=5, num_workers=2):
            step(batch)
        child = multiprocessing.get_context("fork").Process(target=lambda: step(torch.ones(20)))
        child.start()
        child.join()
        os.environ["PYTHONPATH"] += os.pathsep + "site"
        code = "import os, model; assert os.environ['CUSTOMISED'] == str(os.getpid()); model.step(model.torch.ones(3))"
        subprocess.run([sys.executable, "-c", code], check=True)
        """,
    )

    result = shapediag.trace("main.py")

    assert (result.outcome, list(result.report.gaps)) == ("ok", [])
    assert [each.id for each in result.compiles] == ["0/0", "process1/0/1", "process2/0/0"]


@pytest.mark.slow
def test_each_rank_gets_a_trace_and_differing_guards_are_pointed_out(workdir, monkeypatch):
    ranks = """
import torch.distributed as dist
dist.init_process_group("gloo")
dist.all_reduce(step(torch.ones(5 + 10 * dist.get_rank())).sum())
dist.destroy_process_group()
"""
    write(workdir / "train.py", BRANCH + ranks)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]

    result = shapediag.trace("-m torch.distributed.run", args=[*options, "train.py"])

    assert (result.outcome, result.complete) == ("ok", True)
    assert {name: len(each.compiles) for name, each in result.processes().items()} == {"rank0": 1, "rank1": 1}
    differences = {step.note: step.place.line for step in result.report.rank_differences}
    assert differences["only rank1 guards on 9 <= x.shape[0]"] == 5
    assert "no shape problems" not in str(result)


RECOMPILE_IN_CHILD = """\
import multiprocessing, sys, torch

def step(x):
    if sys.argv[1:] and x.shape[0] % 8 == 0:
        return x - 1
    return x + 1

def work():
    compiled = torch.compile(step, backend="eager", dynamic=True)
    compiled(torch.ones(8))
    compiled(torch.ones(9))

torch.compile(lambda x: x * 2, backend="eager", dynamic=True)(torch.ones(4))
child = multiprocessing.get_context("fork").Process(target=work)
child.start()
child.join()
"""


@pytest.mark.slow
def test_every_query_and_assertion_covers_a_child(workdir):
    script = write(workdir / "parent.py", RECOMPILE_IN_CHILD)
    wide, narrow = shapediag.trace(script), shapediag.trace(script, args=["narrow"])
    wide.save_baseline("baseline.json")
    assertions = [
        lambda result: result.assert_no_recompiles(),
        lambda result: result.assert_unguarded("x.shape[0]"),
        lambda result: result.assert_baseline("baseline.json"),
    ]

    for assertion in assertions:
        assertion(wide)
        with pytest.raises(AssertionError, match="% 8"):
            assertion(narrow)
    assert narrow.diff(wide).verdict == "regressed"
    assert [each.id for each in narrow.sizes().compiles] == [each.id for each in narrow.compiles]
    assert [each.compile for each in narrow.why("parent.py:4").histories] == ["process1/1/0", "process1/1/1"]
    assert narrow.why(narrow.compiles[1].guards[0].id).histories[0].compile == "process1/1/0"
    assert {each.location.line for each in narrow.profile().lines} >= {4}
