"""A GPU's rules, on a real one. `make test-cuda` runs these."""

import os

import pytest

from tests.experiments.projects import project_on

pytestmark = pytest.mark.skipif(os.environ.get("SHAPEDIAG_TEST_DEVICE") != "cuda", reason="needs a GPU")
DYNAMIC = ("compile(model", "compile(model, dynamic=True")

TRAINING = """\
import torch
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU(), torch.nn.Linear(8, 2)).cuda()
compiled, optimizer = torch.compile(model, mode="reduce-overhead"), torch.optim.SGD(model.parameters(), 0.1)
for batch in (3, 3, 3, 3, 5, 5, 5, 6):
    loss = compiled(torch.randn(batch, 8, device="cuda")).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
torch.save(model.state_dict(), "last.pt")
"""
GREEDY = """\
import torch
most = torch.empty(torch.cuda.mem_get_info()[1] * 6 // 10, dtype=torch.uint8, device="cuda")
model = torch.nn.Linear(8, 2).cuda()
compiled = torch.compile(model, backend="eager")
for batch in (3, 5):
    compiled(torch.randn(batch, 8, device="cuda"))
"""
LABELS = """\
import torch
@torch.compile(backend="eager", dynamic=True)
def loss(logits, labels):
    return torch.nn.functional.cross_entropy(logits, labels)
for rows in (5, 6):
    loss(torch.randn(rows, 3, device="cuda"), torch.arange(rows, device="cuda") % 3)
"""
FAILING = """\
import torch
@torch.compile(backend="eager")
def step(x):
    return x + torch.ones(4, 3, device="cuda")
x = torch.randn(4, 3, device="cuda")
torch._dynamo.mark_dynamic(x, 0)
step(x)
"""


@pytest.fixture(params=["namespaces", "container"])
def project(request):
    with project_on(request.param) as made:
        yield made


def test_a_training_loop_with_cuda_graphs_is_verified(project):
    project.write("train.py", TRAINING)
    project.write("last.pt", "precious")

    found = project.verify("train.py", *DYNAMIC)

    assert found["verdict"] == "verified", found


def test_a_program_that_needs_most_of_the_gpu_is_verified(project):
    project.write("greedy.py", GREEDY)

    found = project.verify("greedy.py", *DYNAMIC)

    assert found["verdict"] == "verified", found


def test_running_out_of_memory_is_not_the_edits_fault(project):
    project.write("greedy.py", GREEDY)

    found = project.verify("greedy.py", "* 6 // 10", "* 2")

    assert (found["verdict"], found["reason"][:14]) == ("unknown", "memory ran out"), found


def test_a_device_side_assert_does_not_end_the_comparison(project):
    project.write("loss.py", LABELS)

    found = project.verify(
        "loss.py", "cross_entropy(logits, labels)", "cross_entropy(logits[:16], labels[:16])"
    )

    assert found["verdict"] == "differs", found


def test_the_follow_up_of_trace_uses_the_gpu(project):
    project.write("failing.py", FAILING)

    run = project.python("-m", "shapediag", "trace", "failing.py", "--format", "json")

    assert '"eager": "passed"' in run.stdout, run.stderr
