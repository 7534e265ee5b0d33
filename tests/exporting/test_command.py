"""`export` from the command line and the library, with real processes."""

import json
import shutil
import subprocess
import sys

import pytest

import shapediag
from tests.harness import ROOT, assert_refused, run_cli, write

PROGRAM = """\
import pathlib, sys, torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = torch.nn.Linear(4, 2)

    def forward(self, x, mask=None):
        return self.mix({rows})

def main():
    torch.manual_seed(3)
    model = Net().eval()
    model(torch.rand(2, 5, 4))
    pathlib.Path("result.txt").write_text("new")
    return model

if __name__ == "__main__":
    main()
    sys.exit(0)
"""
# In a process that cannot import shapediag.
JUDGE = """\
import runpy, sys, torch
sys.modules["shapediag"] = sys.modules["shapediag_server"] = None
loaded = runpy.run_path({script!r})["load"]({file!r})
model, x = runpy.run_path("main.py")["main"](), torch.rand(7, 1, 4)
torch.testing.assert_close(loaded(x), model(x))
"""


def python(*words):
    run = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.effects
def test_it_writes_the_export_and_its_script_and_nothing_else(workdir):
    write("main.py", PROGRAM.format(rows="x"))
    write("result.txt", "precious")

    run = run_cli("export", "main.py", "-o", "net.pt2")

    assert run.returncode == 0 and "x: batch x length x 4" in run.stdout, run.stderr
    assert (workdir / "result.txt").read_text() == "precious"
    files = {each.name for each in workdir.rglob("*") if each.is_file() and each.suffix != ".sdtrace"}
    assert {each for each in files if not each.startswith((".", "index"))} == {
        "main.py",
        "result.txt",
        "net.pt2",
        "net_export.py",
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "file"),
    [
        ("x", "net.pt2"),
        ("x", "net.onnx"),
        ("x.reshape(len(x), -1, 4)", "net.pt2"),
        ("x if (x > 2).any() else x.clamp(max=2).maximum(x)", "net.pt2"),
    ],
)
def test_the_script_makes_the_export_again_without_shapediag(workdir, rows, file):
    source = write("main.py", PROGRAM.format(rows=rows)).read_bytes()
    (workdir / "built").mkdir()

    answer = shapediag.export("main.py", f"built/{file}")
    (workdir / "built" / file).unlink()
    python("built/net_export.py")

    assert bool(answer.edits) == (rows != "x")
    assert (workdir / "main.py").read_bytes() == source and not (workdir / "result.txt").exists()
    python("-c", JUDGE.format(script="built/net_export.py", file=f"built/{file}"))


@pytest.mark.slow
def test_a_server_sends_the_files_and_keeps_none(workdir, serve):
    write("main.py", PROGRAM.format(rows="x"))
    write("net.pt2", "old")
    server = serve()

    run = run_cli(
        "export", "main.py", "-o", "net.pt2", "--force", "--server", server.address, "--format", "json"
    )

    assert json.loads(run.stdout)["files"] == ["net.pt2", "net_export.py"], run.stderr
    assert not (server.store / "exports").exists()
    python("net_export.py")
    python("-c", JUDGE.format(script="net_export.py", file="net.pt2"))


@pytest.mark.slow
def test_a_model_target_takes_its_input_from_the_command_line(workdir):
    write("main.py", PROGRAM.format(rows="x"))

    run = run_cli("export", "main.py:main", "--input", "2x5x4", "-o", "net.pt2", "--range", "batch=1..8")

    assert "batch: 1 to 8" in run.stdout, run.stderr
    python("net_export.py")
    python("-c", JUDGE.format(script="net_export.py", file="net.pt2"))


@pytest.mark.slow
def test_an_export_that_is_too_slow_to_trace_gets_fewer_dynamic_sizes(workdir):
    rows = "(isinstance(x.shape[1], int) or __import__('time').sleep(600), x)[1]"
    write("main.py", PROGRAM.format(rows=rows))

    answer = shapediag.export("main.py", "net.pt2", timeout=90)

    assert answer.verdict == "narrowed" and "longer --timeout" in " ".join(answer.notes)
    assert [each.least_compared < each.largest_compared for each in answer.calls[0].sizes] == [True, False]


@pytest.mark.slow
def test_a_loop_over_the_length_becomes_a_scan(workdir):
    loop = """state, total, states = x[:, 0, :2] * 0, x[:, 0, :2] * 0, []
        for t in range(x.shape[1]):
            state = (state + self.mix(x[:, t])).tanh()
            total = total + state
            states.append(total)
        return torch.stack(states, dim=1)"""
    write("main.py", PROGRAM.replace("return self.mix({rows})", loop))

    answer = shapediag.export("main.py", "net.pt2")

    assert answer.verdict == "exported" and "scan" in answer.edits[0]
    python("-c", JUDGE.format(script="net_export.py", file="net.pt2"))


@pytest.mark.slow
def test_a_failure_gives_its_line_and_leaves_the_old_file(workdir):
    write("main.py", PROGRAM.format(rows="torch.from_numpy(x.numpy())"))
    write("net.pt2", "old")

    run = run_cli("export", "main.py", "-o", "net.pt2", "--force")

    assert run.returncode == 1 and "main.py:9" in run.stdout and "nothing was written" in run.stdout
    assert (workdir / "net.pt2").read_text() == "old" and not (workdir / "net_export.py").exists()


@pytest.mark.slow
@pytest.mark.parametrize("file", ["llama.pt2", "llama.onnx"])
def test_generate_gives_eager_modes_tokens_through_one_program(workdir, file):
    shutil.copy(ROOT / "examples/generate.py", ".")

    answer = shapediag.export("generate.py", file)

    assert (answer.verdict, [each.programs for each in answer.calls]) == ("exported", [1])
    judge = f"""\
import torch, generate, llama_export
def tokens():
    torch.manual_seed(1)
    return generate.generate(5, 23, tokens=9)
wanted = tokens()
llama_export.load({file!r}, into=generate.model)
generate.model.model.forward = None
assert torch.equal(tokens(), wanted)
"""
    python("-c", judge)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "-o NAME.pt2"),
        (["-o", "net.pt"], ".pt2 or .onnx"),
        (["-o", "nowhere/net.pt2"], "no folder nowhere"),
        (["-o", "kept.pt2"], "kept_export.py exists; --force"),
        (["-o", "net.pt2", "--range", "batch=9..1"], "LOW..HIGH"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(workdir, words, said):
    write("main.py", "raise SystemExit(3)")
    write("kept_export.py", "mine")

    assert_refused(run_cli("export", "main.py", *words), said)


def test_trace_points_here_when_nothing_was_compiled(workdir):
    write("main.py", "print('done')")

    assert "shapediag export" in run_cli("trace", "main.py").stdout
