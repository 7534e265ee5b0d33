"""Where a sweep follows PyTorch's own benchmarks."""

import pytest

from tests.harness import run_cli, write

MODELS = """\
import torch

class Printing(torch.nn.Module):
    def forward(self, x):
        x = x + 1
        print(end="")
        return x * 2

def clean():
    return torch.nn.Linear(3, 3), torch.ones(2, 3)

def broken():
    return Printing(), torch.ones(2, 3)
"""


@pytest.mark.slow
def test_a_break_counts_in_the_model_and_in_the_step_that_calls_it(workdir):
    write("m.py", MODELS)

    run_cli("sweep", "m.py:clean", "m.py:broken", "--backend", "eager", "--expected", "e.csv", "--update")

    assert (workdir / "e.csv").read_text().split()[1:] == ["m.py:clean,pass,0", "m.py:broken,pass,2"]


@pytest.mark.slow
def test_a_gpu_is_compared_without_tf32_and_timed_with_it():
    import torch

    from shapediag_server.worker.experiment.compare import exact_arithmetic

    def flags():
        cudnn = torch.backends.cudnn
        return cudnn.allow_tf32, cudnn.deterministic, torch.are_deterministic_algorithms_enabled()

    with exact_arithmetic("cuda:1"):
        assert flags() == (False, True, True)
    with exact_arithmetic("cpu"):
        assert flags() == (True, False, False)


@pytest.mark.slow
def test_the_guess_at_the_training_steps_breaks_is_stated(workdir):
    write("m.py", MODELS)
    table = "name,accuracy,graph_breaks\nm.py:clean,pass,5\nr\xe9seau,pass,7\n"
    (workdir / "e.csv").write_bytes(table.encode("cp1252"))

    run = run_cli("sweep", "m.py:clean", "--backend=eager", "--training", "--expected=e.csv", "--format=json")

    assert run.returncode == 0, run.stderr
    assert all("a guess: 5 graph breaks in each row" in each for each in (run.stdout, run.stderr))
    assert run.stderr.count("save the table as UTF-8") == 1
