"""Every command that the README and the tutorial show is taken from their text and run. Every link leads somewhere."""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
from typing import NamedTuple

import pytest

from tests.cli.environments import make_environment
from tests.harness import ROOT, run_cli, write

README, TUTORIAL = ((ROOT / name).read_text() for name in ("README.md", "docs/tutorial.md"))
SERVE, ITS_TEST = re.findall(r"```python\n(.*?)```", TUTORIAL, re.DOTALL)
BIN = os.path.dirname(sys.executable)
_FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# The files that the README takes its reader to have.
USERS_FILES = {
    "train.py": SERVE.replace("tokens", "x"),
    "serve.py": SERVE.partition("if __name__")[0]
    + "def serve(batch, length):\n    return encode(torch.ones(batch, length))\n",
    "export.py": """\
        import torch

        sizes = ({0: torch.export.Dim("batch")},)
        torch.export.export(torch.nn.Linear(3, 3), (torch.ones(4, 3),), dynamic_shapes=sizes)
        """,
    "test_model.py": "def test_nothing_compiles(shapes):\n    shapes.assert_no_recompiles()\n",
    "error.txt": "NameError: name 's0' is not defined\n",
}


class Shown(NamedTuple):
    command: str
    output: str = ""


def shown_in(text):
    for language, block in _FENCE.findall(text):
        if language == "console":
            for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                yield Shown(*part.split("\n", 1))
        elif language == "sh":
            yield from (
                Shown(line.partition(" #")[0].strip()) for line in re.findall(r"(?m)^[^#\n].*", block)
            )
        else:
            assert language in ("python", "diff"), "a block of commands is marked sh or console"
    for line in _FENCE.sub("", text).splitlines():
        for span in re.findall(r"`((?:shapediag|make|pip|pytest|python) [^`]+)`", line):
            # In a sentence, two words only name a command.
            if line.startswith("|") or span.count(" ") > 1:
                yield Shown(span)


def cases(text):
    """Those that only read a trace are quick."""
    for each in dict.fromkeys(shown_in(text)):
        is_quick = re.match(r"shapediag (show|why|sizes|profile|report|explain)\b", each.command)
        yield pytest.param(each, id=each.command, marks=() if is_quick else pytest.mark.slow)


def check(shown, variables=None):
    variables = variables or os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    run = subprocess.run(
        shown.command, shell=True, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    says_no = shown.output.startswith(("error", "differs")) or "--try" in shown.command
    assert run.returncode == says_no, run.stdout + run.stderr
    assert run.stdout.strip() or run.stderr.strip()
    printed = [line.strip() for line in run.stdout.splitlines()]
    assert [line for line in shown.output.splitlines() if line.strip() not in printed] == [], run.stdout


def commit_and_edit(path, edit):
    """Puts the edit in place of the tutorial's `if`."""
    author = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", path], [*author, "commit", "-m", "Start"]):
        subprocess.run(["git", *words], check=True, capture_output=True)
    path.write_text(re.sub(r"if .*:\n.*", edit, path.read_text(), count=1))


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """A folder in which the tutorial's script has been traced."""
    folder = tmp_path_factory.mktemp("tutorial")
    write(folder / "serve.py", SERVE)
    assert run_cli("trace", "serve.py", cwd=folder, env={"SHAPEDIAG_HOME": ""}).returncode == 0
    return folder


@pytest.mark.parametrize("shown", list(cases(TUTORIAL)))
def test_the_tutorial(workdir, traced, shown):
    shutil.copytree(traced, workdir, dirs_exist_ok=True)
    if "--since" in shown.command:
        commit_and_edit(workdir / "serve.py", re.search(r"yourself, with `(.*?)`", TUTORIAL)[1])

    check(shown)

    if "--apply" in shown.command:
        write("test_serve.py", ITS_TEST)
        assert subprocess.run([f"{BIN}/pytest"], capture_output=True).returncode == 0
        write("serve.py", SERVE)
        run = subprocess.run([f"{BIN}/pytest"], capture_output=True, text=True)
        assert "1 failed" in run.stdout and "serve.py:6" in run.stdout, run.stdout


@pytest.mark.parametrize("shown", list(cases(README)))
def test_the_readme(workdir, pinned_trace, shown, monkeypatch):
    variables = None
    if shown.command.startswith("pip "):
        # test_installation.py resolves the dependencies; here they are at hand.
        needed = (each.partition(";") for each in importlib.metadata.requires("shapediag"))
        borrowed = [name for name, _, extra in needed if not extra or "zoo" in extra]
        variables = make_environment(workdir / "env", *borrowed)
        monkeypatch.chdir(ROOT)
    elif shown.command.startswith("make "):
        # With this environment for .venv. The tests cannot run themselves, so of those it only collects.
        shown = shown._replace(command=f"{shown.command} -C '{ROOT}' BIN='{BIN}' SETUP=")
        monkeypatch.setenv("PYTEST_ADDOPTS", "--collect-only -q")
        monkeypatch.setenv("SHAPEDIAG_HOME", str(workdir))
    else:
        shutil.copytree(ROOT / "examples", "examples")
        for name, source in USERS_FILES.items():
            write(name, source)
        write(workdir / ".shapediag/run.sdtrace", "").write_bytes(pinned_trace.read_bytes())
    if "--since" in shown.command:
        commit_and_edit(workdir / "train.py", "x = torch.nn.functional.pad(x, (0, 8))")

    check(shown, variables)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", _FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("editors/*/*.md")):
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", _FENCE.sub("", page.read_text())):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")

    assert broken == []
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in README] == []
