"""Programs that compile in other processes than the one that was started."""

import pytest

from tests.experiments.projects import project_on

pytestmark = [pytest.mark.effects, pytest.mark.slow]

RANKS = """\
import torch, torch.distributed as dist

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.norm = torch.nn.Linear(4, 2), torch.nn.BatchNorm1d(2)
    def forward(self, x):
        return self.norm(self.linear(x))

dist.init_process_group("gloo")
model = torch.compile(torch.nn.parallel.DistributedDataParallel(Net()), backend="aot_eager")
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for step in range(60):
    model(torch.randn(6 + step % 5 + dist.get_rank(), 4)).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
dist.destroy_process_group()
"""
REDUCING = """\
import torch, torch.distributed as dist

@torch.compile(backend="eager")
def total(x):
    y = x.sum(0)
    dist.all_reduce(y)
    return y

dist.init_process_group("gloo")
for rows in (3, 4, 5):
    total(torch.randn(rows, 4))
dist.destroy_process_group()
"""
IN_TURN = """\
import multiprocessing, torch

@torch.compile(backend="eager")
def first(x):
    return x + 1

@torch.compile(backend="eager")
def second(x):
    return x * 2

def work(name):
    for step in range(50):
        globals()[name](torch.randn(3 + step % 3))

if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.map(work, ["first"])
    child = multiprocessing.get_context("spawn").Process(target=work, args=["second"])
    child.start()
    child.join()
"""
LIKE_CHILDREN = """\
import os, subprocess, sys, torch

@torch.compile(backend="eager")
def scaled(x, rank):
    return x * 2

if sys.argv[1:]:
    torch.multiprocessing.start_processes(lambda rank: scaled(torch.ones(3), rank), nprocs=2, start_method="fork")
else:
    subprocess.run([sys.executable, __file__, "child"], env=os.environ | {"PYTHONPATH": "."}, check=True)
"""
TORCHRUN = ("torchrun", "--standalone", "--nproc-per-node", "2")


@pytest.mark.parametrize("kind", ["namespaces", "container"])
def test_two_ranks_meet_and_a_change_is_compared_at_other_sizes(kind):
    with project_on(kind) as project:
        project.write("train.py", RANKS)

        found = project.verify("train.py", '"aot_eager"', '"aot_eager", dynamic=True', *TORCHRUN, "train.py")

    assert (found["verdict"], found["gain"]) == ("verified", "2 graphs to 1, and 4 graph breaks to 3"), found
    assert any("at other sizes" in text for text in found["checked"]), found
    assert not any("confinement" in text for text in found["unchecked"]), found


def test_a_change_to_code_that_needs_all_ranks_is_not_verified_by_its_own_calls():
    with project_on("namespaces") as project:
        project.write("main.py", REDUCING)
        old = '"eager")\ndef total(x):\n    y = x.sum(0)'
        new = '"eager", dynamic=True)\ndef total(x):\n    y = x[:9].sum(0) if x.shape[1] == 3 else x.sum(0)'

        found = project.verify("main.py", old, new, *TORCHRUN, "main.py")

    assert found["verdict"] == "unknown" and "communicates with other ranks" in found["reason"], found


def test_a_wrong_change_in_the_second_of_two_children_is_found():
    with project_on("namespaces") as project:
        project.write("main.py", IN_TURN)

        found = project.verify("main.py", "x * 2", "x[:20] * 2")

    assert found["verdict"] == "differs" and "second(x: 21)" in found["difference"]["call"], found


def test_a_wrong_change_in_one_fork_of_a_child_with_its_own_path_is_found():
    with project_on("container") as project:
        project.write("main.py", LIKE_CHILDREN)

        found = project.verify("main.py", "x * 2", "x * 2 + rank")

    assert found["verdict"] == "differs", found
