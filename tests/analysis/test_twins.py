"""With its cause removed, a labelled program raises no alarm of any kind."""

import pytest

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import diagnose
from tests import labels
from tests.runner import run_programs

_TWINS = labels.corpus("fixed")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return run_programs(tmp_path_factory.mktemp("twins"), [twin.path for twin in _TWINS])


@pytest.mark.parametrize("twin", _TWINS, ids=lambda twin: twin.path.stem)
def test_a_fixed_twin_is_clean(folder, twin):
    report = diagnose(Trace.open(folder / f"{twin.path.stem}.sdtrace"))

    assert report.outcome == "ok"
    labels.assert_diagnosed(report, twin._replace(kind="clean"))
