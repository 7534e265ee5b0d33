"""A target given as the command that would run it: `python train.py --epochs 3`, `torchrun ...`, `pytest ...`."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from typing import NamedTuple

from shapediag._specs.nearest import nearest
from shapediag_proto.errors import Error

_PYTHON = re.compile(r"python(?:3(?:\.\d+)?t?)?")
# By name, since a server has them elsewhere.
_MODULES = {"torchrun": "torch.distributed.run", "pytest": "pytest", "py.test": "pytest"}
# The interpreter's flags that change nothing here, and then perhaps -m.
_FLAGS = re.compile(r"-[uBq]*(?:(m)(.*))?")
_HAS_TORCH = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))"


class Launch(NamedTuple):
    target: str
    args: Sequence[str]
    # None for the engine's own.
    python: str | None


def is_launcher(word: str, has_arguments: bool) -> bool:
    """Any other program's name is a model's too, unless arguments follow, which no model takes."""
    name = os.path.basename(word)
    if _PYTHON.fullmatch(name) or name in _MODULES:
        return not os.path.isfile(os.path.join(word, "__main__.py"))
    return has_arguments and not os.path.exists(word) and "/" not in word and bool(_find(word))


def refuse_mistyped(word: str) -> None:
    """For a target that has arguments, and is no launcher."""
    if word.isalnum() and not os.path.exists(word) and (near := nearest(word, ("python", *_MODULES), 0.75)):
        raise Error(f"there is no {word} to run; did you mean {near}?", "NOT_FOUND")


def launch_of(words: Sequence[str], *, remote: bool) -> Launch:
    program, *args = words
    name = os.path.basename(program)
    if _PYTHON.fullmatch(name):
        launch = _as_python(args)
        python = (None if name == program else program) if remote else _interpreter(program)
        return launch._replace(python=python)
    script = None if remote else _find(program)
    python = _run_by(script) if script else None
    # `python -m pytest` would add the working directory to sys.path, and `pytest` does not.
    if script and python:
        target = f"-m {_MODULES[name]}" if name == "torchrun" else script
        return Launch(target, args, None if _is_ours(python) else python)
    if name in _MODULES:
        return Launch(f"-m {_MODULES[name]}", args, None if remote else _interpreter("python"))
    where = "cannot be found on a server" if remote else "is not a Python program"
    raise Error(f"{program} {where}; give the command that it would run, such as `python train.py`")


def _as_python(args: list[str]) -> Launch:
    while args and args[0].startswith("-"):
        flag, *args = args
        if flag == "-" or not (found := _FLAGS.fullmatch(flag)):
            remedy = "put the code in a file" if flag in ("-", "-c") else "set its PYTHON... variable instead"
            raise Error(f"python's option {flag} cannot be passed on; {remedy}")
        if found[1]:
            module, *args = [found[2], *args] if found[2] else args or [""]
            return Launch(f"-m {module}" if module else "", args, None)
    if not args:
        raise Error("python needs a script, or -m MODULE")
    if not os.path.exists(args[0]):
        raise Error(f"no such file: {args[0]}", "NOT_FOUND")
    return Launch(args[0], args[1:], None)


def _find(program: str) -> str | None:
    """As the shell would, and then in our own environment, which need not be activated."""
    return shutil.which(program) or shutil.which(program, path=os.path.dirname(sys.executable))


def _run_by(script: str) -> str | None:
    """The interpreter that an installed command names in its first line."""
    try:
        with open(script, "rb") as file:
            words = os.fsdecode(file.readline(1000)).removeprefix("#!").split()
    except OSError:
        return None
    named = next((word for word in words[:2] if _PYTHON.fullmatch(os.path.basename(word))), None)
    return _find(named) if named else None


def _is_ours(python: str) -> bool:
    return os.path.samefile(python, sys.executable) and os.path.samefile(
        os.path.dirname(python) or ".", os.path.dirname(sys.executable)
    )


def _interpreter(program: str) -> str | None:
    found = _find(program)
    if found is None and program not in ("python", "python3"):
        raise Error(f"there is no {program} to run", "NOT_FOUND")
    if found is None or _is_ours(found):
        return None
    check = [found, "-c", _HAS_TORCH]
    if program in ("python", "python3") and subprocess.run(check, input=b"", capture_output=True).returncode:
        print(f"shapediag: {found} has no torch, so {sys.executable} runs the program", file=sys.stderr)
        return None
    return found
