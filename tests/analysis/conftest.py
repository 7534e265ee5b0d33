import functools

import pytest

from shapediag_proto.tracefile import Trace
from tests import labels
from tests.analysis.disguises import disguise
from tests.runner import run_programs

_PROGRAMS = [label.path for label in (*labels.corpus(), *labels.programs())]


def _recorded(folder, programs):
    run_programs(folder, programs)
    return functools.cache(lambda name: Trace.open(folder / f"{name}.sdtrace"))


@pytest.fixture(scope="session")
def trace_of(tmp_path_factory):
    """The trace of a labelled program, by name."""
    return _recorded(tmp_path_factory.mktemp("labelled"), _PROGRAMS)


@pytest.fixture(scope="session")
def disguised_trace_of(tmp_path_factory, request):
    """The same, with comments added, variables renamed, imports aliased and the layout changed.

    Only the programs whose tests were selected are run.
    """
    folder = tmp_path_factory.mktemp("disguised")
    tests = [each for each in request.session.items if request.fixturename in each.fixturenames]
    return _recorded(folder, disguise([each.callspec.params["label"].path for each in tests], folder))
