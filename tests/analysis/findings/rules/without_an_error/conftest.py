import functools

import pytest

from shapediag_proto.tracefile import Trace
from tests.analysis.findings.rules.without_an_error.marks import PROGRAMS


@pytest.fixture(scope="session")
def silent_trace(trace_file):
    """The trace of one of the programs, by name."""
    return functools.cache(lambda name: Trace.open(trace_file(PROGRAMS / f"{name}.py")))
