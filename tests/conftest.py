"""Fixtures for every suite. The probe's tests load this with only torch, protobuf and pytest installed."""

import compileall
import contextlib
import functools
import os

import pytest

from tests.harness import PINNED, ROOT, Server, run_cli, write
from tests.runner import run_programs


def pytest_configure(config):
    # Under PYTHONDONTWRITEBYTECODE, each of the hundreds of processes that tests start would compile the source.
    if not hasattr(config, "workerinput"):
        for package in ("client", "proto", "server"):
            compileall.compile_dir(ROOT / package, quiet=2)


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty working directory, with none of the developer's own settings."""
    for name in [name for name in os.environ if name.startswith("SHAPEDIAG_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def serve(workdir):
    """Starts real servers on one store, and stops them after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *options, **settings: stack.enter_context(Server(workdir, *options, **settings))


@pytest.fixture(scope="session")
def pinned_trace(tmp_path_factory):
    """A real trace of `PINNED`, recorded once."""
    folder = tmp_path_factory.mktemp("pinned")
    write(folder / "pinned.py", PINNED)
    run = run_cli("trace", "pinned.py", "-o", "pinned.sdtrace", cwd=folder)
    assert run.returncode == 0, run.stderr
    return folder / "pinned.sdtrace"


@pytest.fixture(scope="session")
def trace_file(tmp_path_factory):
    """Gives the path of a program's trace, which is recorded when it is first asked for."""

    @functools.cache
    def record(program, *options):
        folder = run_programs(tmp_path_factory.mktemp("recorded"), [program], *options)
        return folder / f"{program.stem}.sdtrace"

    return record
