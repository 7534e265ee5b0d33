"""`repro` with real processes. Plain torch judges each script."""

import json
import subprocess
import sys

import pytest

import shapediag
from shapediag._specs.targets import make_spec
from tests.harness import assert_refused, run_cli, write

# Several hundred operations lie before and after the lines that are filled in.
DEEP = """\
import pathlib, torch
from torch import nn

ZEBRA_RATE = 0.731942


class ZebraBlock(nn.Module):
    def __init__(self):
        super().__init__()
        self.zebra_mix, self.zebra_norm = nn.Linear(8, 8), nn.LayerNorm(8)

    def forward(self, zebra_rows):
        return self.zebra_norm(zebra_rows + self.zebra_mix(zebra_rows).relu() * ZEBRA_RATE)


class ZebraNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.before, self.after = (nn.Sequential(*(ZebraBlock() for _ in range({blocks}))) for _ in range(2))

    def forward(self, zebra_rows, zebra_other, zebra_ends):
        zebra_rows = self.before(zebra_rows)
        {lines}
        return self.after(zebra_rows)


pathlib.Path("result.txt").write_text("new")
torch._dynamo.config.capture_scalar_outputs = True
zebra = torch.compile(ZebraNet(), backend="eager", dynamic=True, fullgraph=True)
zebra(torch.randn(6, 8), torch.randn(6, 3), torch.tensor([31337, 31341]))  # The zebra's call.
"""
MODULO = "zebra_rows = zebra_rows * ZEBRA_RATE + zebra_ends.sum().item() % (len(zebra_rows) - zebra_other.shape[0])"
SYMBOL = "zebra_rows = zebra_rows + torch.arange(zebra_ends[0], zebra_ends[1]).sum() * ZEBRA_RATE"
OWN_OPERATOR = """\
import json, sys, torch
from zebra_kernels import zebra_split

zebra_settings = json.load(open(sys.argv[1]))


@torch.compile(backend="eager", dynamic=True)
def zebra_step(zebra_rows, zebra_other):
    return zebra_split(zebra_rows.relu(), zebra_other.shape[0] // zebra_settings["zebra width"])


zebra_step(torch.randn(12), torch.randn(5))
"""
KERNELS = """\
import torch

@torch.library.custom_op("zebra::zebra_split", mutates_args=())
def zebra_split(zebra_rows: torch.Tensor, zebra_count: int) -> torch.Tensor:
    return zebra_rows[: len(zebra_rows) // max(zebra_count, 1)].clone()

@zebra_split.register_fake
def _(zebra_rows, zebra_count):
    return zebra_rows.new_empty(zebra_rows.shape[0] // zebra_count)
"""
LOADER = """\
import sys, torch

class ZebraNet(torch.nn.Module):
    def forward(s, zebra_rows):
        if s.zebra_phase.endswith("0"): zebra_rows = zebra_rows.cos()
        return zebra_rows * 0.731942

zebra_data = [torch.tensor([float(each) for each in line.split()]) for line in open(sys.argv[1])]
zebra = ZebraNet()
zebra_step = torch.compile(zebra, backend="eager")
for zebra_epoch in range(2):
    zebra.zebra_phase = f"zebra {zebra_epoch}"
    for zebra_batch in torch.utils.data.DataLoader(zebra_data, batch_size=2):
        zebra_step(zebra_batch)
"""
NARROWED = """\
import torch

class Padded(torch.nn.Module):
    def forward(self, x):
        x = x.cos()
        return x.repeat(2) if x.shape[0] > 20 else x.tanh()

torch.export.export(Padded(), (torch.ones(6),), dynamic_shapes=({0: torch.export.Dim.AUTO},))
"""
WRONG = """\
import torch

@torch.compile(backend="eager", dynamic=True)
def scaled(x):
    return x.cos() * round(x.shape[0], -1)

scaled(torch.ones(20))
"""
BRANCH = """\
import torch

@torch.compile(backend="eager", dynamic=True)
def step(x):
    x = x.cos()
    return x.sum() if x.shape[0] > 8 else x.tanh()

for rows in {rows}:
    step(torch.ones(rows))
"""


def plainly(path):
    """What it prints as it fails."""
    run = subprocess.run([sys.executable, path], capture_output=True, text=True)
    assert run.returncode == 1
    return run.stderr


def assert_shareable(workdir):
    for text in ((workdir / name).read_text() for name in ("repro.py", "issue.md")):
        assert not [
            each for each in ("zebra", "731942", "3133", "3134", str(workdir)) if each in text.lower()
        ]
    assert len((workdir / "repro.py").read_text().splitlines()) <= 30


@pytest.mark.parametrize(
    ("lines", "blocks", "error"),
    [
        pytest.param(MODULO, 1, "ZeroDivisionError", marks=pytest.mark.effects, id="shallow"),
        pytest.param(MODULO, 50, "ZeroDivisionError", marks=pytest.mark.slow, id="modulo"),
        pytest.param(SYMBOL, 50, "PendingUnbackedSymbolNotFound", marks=pytest.mark.slow, id="symbol"),
    ],
)
def test_an_error_is_cut_out_of_a_model_with_nothing_private(workdir, lines, blocks, error):
    write("main.py", DEEP.format(lines=lines, blocks=blocks))
    write("result.txt", "precious")

    run = run_cli("repro", "main.py", "--issue", "issue.md", "--format", "json")

    answer = json.loads(run.stdout)
    assert (run.returncode, answer["verdict"], answer["files"]) == (0, "reproduced", ["repro.py", "issue.md"])
    assert (workdir / "result.txt").read_text() == "precious"
    assert answer["lines"] <= 12 and (answer["fault"] == "torch") == (lines == SYMBOL)
    assert_shareable(workdir)
    assert error in plainly("repro.py") and error in (workdir / "issue.md").read_text()


@pytest.mark.slow
def test_a_program_of_several_files_that_reads_its_settings(workdir):
    write("main.py", OWN_OPERATOR)
    write("zebra_kernels.py", KERNELS)
    write("zebra.json", '{"zebra width": 16}')

    answer = shapediag.repro("main.py", "repro.py", issue="issue.md", args=["zebra.json"])

    assert (answer.verdict, answer.finding.mechanism) == ("reproduced", "fake_kernel"), answer.reason
    assert_shareable(workdir)
    (workdir / "zebra.json").unlink()
    (workdir / "zebra_kernels.py").unlink()
    assert "ZeroDivisionError" in plainly("repro.py")


@pytest.mark.slow
def test_a_loop_over_a_data_file_needs_no_file(workdir):
    write("main.py", LOADER)
    write("zebra.txt", "31337 31341 5\n" * 4)

    answer = shapediag.repro("main.py", "repro.py", issue="issue.md", args=["zebra.txt"])

    assert (answer.verdict, answer.confirmed) == ("reproduced", "makes 1 recompile"), answer.reason
    assert_shareable(workdir)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "kind", "error"),
    [(NARROWED, "narrowed", "Guard failed"), (WRONG, "wrong_result", "not close")],
)
def test_what_raises_nothing_in_the_program_ends_in_a_failure(workdir, program, kind, error):
    write("main.py", program)

    answer = shapediag.repro("main.py", "repro.py")

    assert (answer.verdict, answer.finding.kind) == ("reproduced", kind), answer.reason
    assert error in plainly("repro.py")


@pytest.mark.slow
def test_a_server_reduces_a_recompile(serve, workdir):
    write("main.py", BRANCH.format(rows=(4, 6, 12)))

    answer = shapediag.repro("main.py", server=serve().address)

    assert (
        answer.confirmed == "makes 1 recompile"
        and "guard failure" in answer.issue
        and "cos" not in answer.script
    )
    assert answer.finding.cause.file == str(workdir / "main.py") and not (workdir / "repro.py").exists()


@pytest.mark.slow
def test_with_no_finding_nothing_is_written(workdir):
    write("main.py", BRANCH.format(rows=(4,)))

    run = run_cli("repro", "main.py")

    assert run.returncode == 1 and "no finding" in run.stdout and not (workdir / "repro.py").exists()


@pytest.mark.slow
def test_ctrl_c_gives_the_smallest_script_so_far(workdir):
    write("main.py", DEEP.format(lines=MODULO, blocks=1))
    with shapediag.Client() as client:
        spec = make_spec("main.py", {})
        spec.repro.SetInParent()
        job = client._submit(spec, {})
        next(each for each in job.events() if each.progress.activity == "making the script smaller")
        job.cancel()
        answer = job._ended(lambda event: None).reproducer

    assert answer.verdict == "reproduced" and "smallest script so far" in answer.notes[0]
    assert "zebra" not in answer.script.lower()


@pytest.mark.slow
def test_a_sweep_writes_one_script_for_each_group(workdir):
    write("failing.py", DEEP.format(lines=MODULO, blocks=1))

    run = run_cli("sweep", "failing.py", "--repro")

    assert "wrote repros/failing_repro.py" in run.stderr
    assert "ZeroDivisionError" in plainly("repros/failing_repro.py")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-o", "old.py"], "--force replaces it"),
        (["--issue", "old.py"], "--force replaces it"),
        (["-o", "main.py", "--force"], "is the target"),
        (["-o", "gone/repro.py"], "there is no folder"),
        (["--issue", "repro.py"], "cannot both be written"),
    ],
)
def test_no_file_is_lost(workdir, options, words):
    write("main.py", "raise SystemExit")
    write("old.py", "precious")

    assert_refused(run_cli("repro", "main.py", *options), words)
    assert (workdir / "old.py").read_text() == "precious"
