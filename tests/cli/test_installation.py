"""The distribution works outside the checkout, beside nothing but torch. These tests need the package index."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.environments import make_environment, packages_of
from tests.harness import ROOT, write

SERVE = """\
import sys, torch

@torch.compile(backend="eager", dynamic=True)
def total(x):
    if x.shape[0] % 8:
        x = torch.nn.functional.pad(x, (0, 8))
    return x.sum()

def serve(length):
    return total(torch.ones(length))

if __name__ == "__main__":
    print(sys.modules["shapediag_server"].__file__)
    open("ran", "w").close()
    serve(13), serve(16)
"""
MODEL = """\
import torch

open("ran", "w").close()
torch.nn.Linear(4, 2)(torch.ones(3, 4))
"""


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, lambda folder: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_an_installed_copy_runs_each_kind_of_command(workdir, source):
    variables = make_environment(workdir / "env", "torch")
    subprocess.run(["env/bin/pip", "install", "--no-compile", source(workdir)], env=variables, check=True)
    packages = packages_of(workdir / "env")
    write("serve.py", SERVE)
    write("model.py", MODEL)

    def run(*words):
        command = ["env/bin/shapediag", *words, "--format", "json"]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout), done.stderr

    traced, printed = run("trace", "serve.py")
    assert str(packages) in printed
    Path("ran").unlink()
    assert traced["findings"][0]["cause"]["line"] == 5
    assert "-    if x.shape[0] % 8:" in run("fix", "serve.py")[0]["fixes"][0]["diff"]
    covered, _ = run("cover", "serve.py:serve", "--range", "length=2..64")
    assert (covered["verdict"], len(covered["calls"])) == ("proved", 2)
    assert run("check", "serve.py")[0]["verdict"] == "agrees"
    assert run("export", "model.py", "-o", "model.pt2")[0]["verdict"] == "exported"
    run("repro", "serve.py", "-o", "repro.py")
    assert "% 8" in Path("repro.py").read_text()
    assert not Path("ran").exists()
    assert list(packages.glob("z3_solver-*")) and not list(packages.glob("torch*"))
