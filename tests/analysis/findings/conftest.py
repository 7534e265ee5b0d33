import functools

import pytest

from shapediag_proto.tracefile import Trace
from tests import labels
from tests.analysis.findings.disguises import disguise

_PROGRAMS = {label.path.stem: label.path for label in (*labels.corpus(), *labels.programs())}


@pytest.fixture(scope="session")
def trace_of(trace_file):
    """The trace of a labelled program, by name."""
    return functools.cache(lambda name: Trace.open(trace_file(_PROGRAMS[name])))


@pytest.fixture(scope="session")
def disguised_trace_of(tmp_path_factory, trace_file):
    """The same, with comments added, variables renamed, imports aliased and the layout changed."""
    folder = tmp_path_factory.mktemp("disguised")
    return functools.cache(lambda name: Trace.open(trace_file(*disguise([_PROGRAMS[name]], folder))))
