"""With its cause removed, a labelled program raises no alarm of any kind."""

import pytest

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import diagnose
from tests import labels

_TWINS = labels.corpus("fixed")


@pytest.mark.parametrize("twin", _TWINS, ids=lambda twin: twin.path.stem)
def test_a_fixed_twin_is_clean(trace_file, twin):
    report = diagnose(Trace.open(trace_file(twin.path)))

    assert report.outcome == "ok"
    labels.assert_diagnosed(report, twin._replace(kind="clean"))
