"""A user's project, home and temp folder on some kind of machine, and the commands that are run there."""

import contextlib
import difflib
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from tests.experiments import machines
from tests.experiments.confining import open_folder, require, snapshot
from tests.harness import ROOT

PROGRAMS = Path(__file__).with_name("programs")


class Project:
    def __init__(self, kind, top):
        self.kind, self.top, self.path = kind, top, top / "project"
        for name in ("project", "home/.cache", "tmp"):
            (top / name).mkdir(parents=True)
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith(("SHAPEDIAG_", "XDG_"))
        }
        self.env |= {"HOME": str(top / "home"), "TMPDIR": str(top / "tmp"), "PYTHONDONTWRITEBYTECODE": "1"}
        inherited = filter(os.path.isabs, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        self.env["OMP_NUM_THREADS"] = "1"
        self.env["PYTHONPATH"] = os.pathsep.join(
            [*(str(ROOT / name) for name in ("client", "server", "proto")), *inherited]
        )

    def add(self, *names):
        for name in names:
            shutil.copy(PROGRAMS / name, self.path)

    def write(self, name, text):
        (path := self.path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if name.endswith(".diff") else textwrap.dedent(text))

    def python(self, *words):
        machines.hand_over(self.kind, self.top)
        command = machines.on(self.kind, sys.executable, *words)
        return subprocess.run(
            command,
            cwd=self.path,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
        )

    def shapediag(self, *words):
        """It must leave the project, the home and the temp folder as they were."""
        before = snapshot(self.top)
        run = self.python("-m", "shapediag", *words)
        after = snapshot(self.top)
        if words[0] == "trace":
            # The recorded run is the user's own, and torch makes this folder in it.
            after = {name: row for name, row in after.items() if not name.startswith("tmp/torchinductor_")}
        assert after == before, run.stderr
        return run

    def answer(self, command, *words):
        run = self.shapediag(command, "--format", "json", *words)
        assert run.stdout, run.stderr
        return json.loads(run.stdout) | {"status": run.returncode, "stderr": run.stderr}

    def verify(self, name, old, new, *words):
        before = (self.path / name).read_text()
        assert old in before
        sides = (text.splitlines(True) for text in (before, before.replace(old, new)))
        self.write("change.diff", "".join(difflib.unified_diff(*sides, f"a/{name}", f"b/{name}")))
        return self.answer("verify", "--patch", "change.diff", *(words or [name]))


@contextlib.contextmanager
def project_on(kind):
    require(kind)
    with open_folder() as top:
        yield Project(kind, top)
