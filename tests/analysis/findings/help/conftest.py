import functools
from pathlib import Path

import pytest

from shapediag_proto.tracefile import Trace

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def help_trace(trace_file):
    """The trace of one of the programs, by name."""
    return functools.cache(lambda name: Trace.open(trace_file(PROGRAMS / f"{name}.py")))
