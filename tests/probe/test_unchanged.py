"""Recording changes nothing: torch's own logs, the results and the errors are the same with and without it."""

import re
import sys
from pathlib import Path

import pytest

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import diagnose
from tests import labels
from tests.runner import run_programs

# Guards with their locations, symbols, ranges, replacements, and every graph's code.
_LOGS = {
    "TORCH_LOGS": "dynamic,guards,graph_code,aot_graphs,recompiles,output_code",
    "TORCH_LOGS_FORMAT": "%(message)s",
}
_VARYING = re.compile(
    r"0x[0-9a-f]+|\d{12,}|SUPPORTED_NODES\) == \d+|_[0-9a-f]{8}(?:_[0-9a-f]{4}){3}_[0-9a-f]{12}"
    r"|latency = [\d.]+|/tmp/tmp\w+"
    # Python 3.10 raises an error again with the traceback that it caught, whatever was taken out since.
    + r'|  File ".*_shapediag_hook.py", .*\n.*\n'
    * (sys.version_info < (3, 11))
)
_QUICK = {
    "caption_fuser", "ring_cache_decoder", "token_router", "ecg_patcher", "memory_reader", "channel_mixer_op",
    "independent_dims", "asserted_in_export", "branch_after_break", "view_of_selection",
}  # fmt: skip
_ALL = [label.path for label in (*labels.corpus(), *labels.programs())]


def _compare(folder, programs):
    plain = run_programs(folder / "plain", programs, "--plain", env=_LOGS)
    recorded = run_programs(folder / "recorded", programs, env=_LOGS)
    for program in programs:
        without, with_recording = (
            _VARYING.sub("", (each / f"{program.stem}.log").read_text()).splitlines()
            for each in (plain, recorded)
        )
        assert without, program.name
        assert with_recording == without, program.name
        assert Trace.open(recorded / f"{program.stem}.sdtrace").gaps == []


def test_a_program_of_each_sort(tmp_path):
    programs = [path for path in _ALL if path.stem in _QUICK]
    assert len(programs) == len(_QUICK)
    _compare(tmp_path, programs)


@pytest.mark.slow
def test_the_rarer_parts_of_torch(tmp_path):
    programs = sorted((Path(__file__).parent / "programs").glob("*.py"))
    _compare(tmp_path, programs)

    for program in programs:
        findings = diagnose(Trace.open(tmp_path / "recorded" / f"{program.stem}.sdtrace")).findings
        assert [each for each in findings if each.kind == "specialization" and each.severity != "note"] == []


@pytest.mark.slow
def test_every_other_labelled_program(tmp_path):
    _compare(tmp_path, [path for path in _ALL if path.stem not in _QUICK])
