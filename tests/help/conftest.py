import functools
from pathlib import Path

import pytest

from shapediag_proto.tracefile import Trace
from tests.runner import run_programs

PROGRAMS = Path(__file__).parent / "programs"
_FOR_GPU = ("scheduled_rate", "flex_flag_set")


@pytest.fixture(scope="session")
def help_trace(tmp_path_factory):
    """The trace of one of the programs, by name."""
    every = [path for path in sorted(PROGRAMS.glob("*.py")) if path.stem not in _FOR_GPU]
    folder = run_programs(tmp_path_factory.mktemp("help"), every)
    return functools.cache(lambda name: Trace.open(folder / f"{name}.sdtrace"))
