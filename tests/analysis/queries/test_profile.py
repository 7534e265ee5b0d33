"""`profile`, on compiles that ended and on one that was stopped."""

import itertools

import pytest
import torch

import shapediag
from shapediag.render.profile import chrome_trace
from shapediag_proto.tracefile import Trace
from tests.harness import ROOT, eventually, run_cli

SLOW = ROOT / "examples/slow_simplification.py"


def tiled(x):
    cells = x.shape[0]
    for level in range(2, 5):
        cells = cells * (x.shape[0] // level + x.shape[1])
    x = x + 1
    if cells > 1000:
        x = x * 2
    return x


@pytest.fixture(scope="module")
def recording(recorded):
    return recorded(tiled, torch.ones(40, 50))


def test_all_the_timed_work_is_counted_once_and_put_on_a_line(recording):
    profile, rows = recording.profile(top=1000), Trace.open(recording.path).record
    timed = sum(each.simplification.self_ns for each in rows.events) + sum(
        each.self_ns for each in rows.repeats
    )

    assert profile.symbolic_seconds - profile.sampled_seconds == pytest.approx(timed / 1e9, abs=1e-5)
    assert sum(each.seconds for each in profile.lines) == pytest.approx(profile.symbolic_seconds, abs=1e-3)
    assert "if cells > 1000:" in {each.location.source.strip() for each in profile.lines}
    assert any("x.shape[0] // 4" in each.expression for each in profile.expressions)
    assert not profile.unfinished


def test_the_largest_expression_names_the_line_that_grew_it(recording):
    largest = recording.profile().largest[0]

    assert largest.nodes > 15
    assert [step.place.source.split()[:3] for step in largest.growth[:1]] == [["cells", "=", "cells"]]


def test_chrome_spans_nest(recording):
    spans = [each for each in chrome_trace(recording.profile(spans=True))["traceEvents"] if each["ph"] == "X"]
    limits = [(round(each["ts"] * 1000), round((each["ts"] + each["dur"]) * 1000)) for each in spans]

    assert (spans[0]["name"], spans[1]["args"].get("unfinished")) == ("0/0 tiled", None)
    for (_, first_end), (second_start, second_end) in itertools.combinations(limits, 2):
        assert second_end <= first_end or second_start >= first_end


def test_a_stuck_compile_names_its_line_while_it_runs_and_once_it_is_stopped(workdir):
    def stuck(profile):
        return [each for each in profile.unfinished if each.step == "decide" and each.seconds > 1]

    with shapediag.Client() as client:
        job = client.start(SLOW)
        eventually(lambda: any(each.compiles for each in client.traces()))
        (running,) = eventually(lambda: stuck(client.profile(job.id)))
        job.cancel()
        profile = job.wait().profile()

    for work in (running, profile.unfinished[0]):
        assert work.location.source.strip() == "if cells > 1_000_000:"
        assert "x.shape[0]" in work.expression
        assert "cells = cells *" in work.growth[0].place.source
    assert not profile.complete


@pytest.mark.slow
def test_a_compile_stopped_by_timeout_has_a_profile(workdir):
    assert run_cli("trace", SLOW, "--timeout", 40).returncode == 1

    headline, line, *_ = run_cli("profile").stdout.splitlines()
    assert headline.startswith("unfinished: 0/0 budget")
    assert "if cells > 1_000_000:" in line
