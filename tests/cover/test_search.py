"""Verdicts and plans, against torch. No search here may get to a proof by running every request."""

import html
from pathlib import Path

import pytest

import shapediag
from shapediag.render.coverage import coverage_text
from shapediag_proto.tracefile import append
from shapediag_proto.v1 import trace_pb2
from tests.cover import forked, generated

SERVERS = Path(__file__).with_name("servers.py")
# The programs named for a needle do something else for this request alone, or for a few like it.
NEEDLE = {"batch": 29, "length": 401}
AROUND = ["batch=20..32", "length=380..420"]
slow = pytest.mark.slow


def line_of(label):
    return next(
        at for at, each in enumerate(SERVERS.read_text().splitlines(), 1) if each.endswith(f"# {label}")
    )


@pytest.fixture
def cover(apart):
    def covered(name, ranges=AROUND, **options):
        """A plan that is said to be proved is also replayed with torch alone."""
        found = apart(forked.cover, target := f"{SERVERS}:{name}", ranges, tries_all=False, **options)
        if found.verdict == "proved":
            points = forked.requests(found, 2000 if found.requests > 2000 else None)
            assert apart(forked.recompiling, target, forked.plan(found), points) == []
        return found

    return covered


def test_a_plan_with_its_graphs_refusals_and_picture(cover, tmp_path):
    found = cover("branching", ["batch=25,26", "length=380..420"], trace=tmp_path / "trace")

    assert (found.verdict, len(found.calls)) == ("proved", 2)
    assert "x.shape[1] = length + 3" in found.sizes
    split, (refused,) = found.graphs[1].split, found.refused
    assert (split.location.line, split.origin, split.avoidable) == (line_of("blocks"), "user", False)
    assert (refused.location.line, refused.error) == (line_of("refuses"), "ValueError: too many tokens")
    assert refused.region == "batch 25, length 401..420 or batch 26, length 385..420"
    assert "for batch, length in [(2" in coverage_text(found).plain

    found.graphs[0].function = "<img src=x>"
    append(tmp_path / "trace", trace_pb2.Record(coverage=found.SerializeToString()))
    page = shapediag.load(tmp_path / "trace").to_html()
    assert "<title>batch 25, length 401..420: the program refuses it</title>" in page
    assert "<title>batch 25, length 397: 0/" in page
    assert (page.count('<g class="call">'), html.escape("<img src=x>") in page) == (2, True)


@pytest.mark.parametrize(
    "name",
    ["needle_in_graph", *(pytest.param(each, marks=slow) for each in ("needle_in_python", "after_break"))],
)
def test_the_one_request_that_needs_another_graph_is_found(cover, name):
    found = cover(name)

    assert (found.verdict, len(found.calls), NEEDLE in forked.plan(found)) == ("proved", 2, True)


@slow
def test_a_first_static_graph_and_a_dtype_are_told_apart(cover):
    static, typed = cover("automatic").graphs[1].split, cover("needle_in_python").graphs[1].split

    assert (static.avoidable, static.help) == (True, ["pass dynamic=True to torch.compile"])
    assert (typed.avoidable, typed.condition) == (False, "x to have dtype Float")


def test_a_graph_is_said_to_serve_only_the_flag_that_it_was_made_for(cover):
    found = cover("flagged", ["length=2..900", "flag=0..1"])

    assert len(found.graphs) == 3
    assert {each.region.rpartition(", ")[2] for each in found.graphs} == {"flag 0", "flag 1"}


@slow
def test_a_keyword_that_comes_and_goes_is_named(cover):
    split = cover("masking", "length=2..40").graphs[1].split

    assert (split.avoidable, split.location.line) == (True, line_of("masks"))
    assert split.condition in ("a call with mask", "a call without mask")


@slow
def test_a_static_graph_that_a_cache_has_outgrown_is_avoidable(cover):
    first, second = cover("outgrowing", "length=2..400").graphs

    assert (first.region, second.split.help) == ("", ["pass dynamic=True to torch.compile"])


@slow
def test_the_graphs_that_a_size_of_one_takes_are_counted(cover):
    found = cover("automatic", ["batch=1..9", "length=1..30"])

    assert [each.partition(",")[0] for each in found.notes] == [
        "2 graphs serve only batch 1",
        "2 graphs serve only length 1",
    ]


def test_calls_that_are_not_enough_claim_no_more_than_was_seen(cover):
    found = cover("automatic", calls=[{"batch": 21, "length": 400}])

    assert (found.verdict, found.graphs[0].region) == ("recompiles", "at least batch 21, length 400")
    assert found.left


@slow
def test_what_an_operator_refuses_is_told_as_a_range(cover):
    found = cover("limited")

    (refused,) = found.refused
    assert refused.region == "batch 20..32, length 401..420, going by the requests that were tried"
    assert refused.location.line == line_of("too long")
    assert "batch 20..32, length 384,392,400" in [each.region for each in found.graphs]


@slow
def test_the_solver_finds_it_in_ranges_too_large_to_list(cover):
    found = cover("needle_in_graph", ["batch=2..300", "length=2..2000"])

    assert (found.verdict, len(found.calls), NEEDLE in forked.plan(found)) == ("proved", 2, True)


@pytest.mark.parametrize(
    ("name", "doubt"),
    [
        ("needle_out_of_sight", f"the test at servers.py:{line_of('unread')}"),
        pytest.param("needle_in_lookup", "the test at", marks=slow),
        pytest.param("needle_in_table", "the test at", marks=slow),
        pytest.param("needle_in_late_round", "the test at", marks=slow),
        pytest.param("needle_in_float", "ratio", marks=slow),
        pytest.param("counting", f"servers.py:{line_of('counts')} met other numbers", marks=slow),
        pytest.param("by_data", f"servers.py:{line_of('selects')} depends on the data", marks=slow),
        pytest.param("on_another_thread", "another thread", marks=slow),
    ],
)
def test_what_cannot_be_followed_is_only_checked(cover, name, doubt):
    found = cover(name)

    assert (found.verdict, found.assumptions) == ("checked", [])
    assert doubt in found.reason
    assert 0 < found.tried < found.requests


@slow
@pytest.mark.parametrize(
    ("name", "ranges", "calls"),
    [
        ("automatic", ["batch=1..32", "length=1..512"], 4),
        ("sliced", ["batch=2..32", "length=2..512"], 2),
        ("by_table", ["batch=20..32", "length=250..290"], 2),
        ("decoding", ["batch=2..32", "steps=1..24"], 2),
        ("bucketed", ["length=1..512"], 3),
        ("given_up", ["batch=2..9"], 3),
    ],
)
def test_how_many_calls_it_takes(cover, name, ranges, calls):
    found = cover(name, ranges)

    assert (found.verdict, len(found.calls)) == ("proved", calls)


def test_a_pinned_size_is_named_after_a_few_graphs(cover):
    found = cover("pinned", ["batch=2..400", "length=4"])

    assert (found.verdict, found.cause.line, len(found.graphs)) == ("unbounded", line_of("pins"), 3)
    assert (found.graphs[1].split.avoidable, found.warm_up) == (True, "")


@slow
def test_a_plan_past_the_recompile_limit_says_so(cover):
    found = cover("powers", ["length=1..512"])

    assert (found.verdict, found.recompile_limit, len(found.calls)) == ("unknown", 10, 10)
    assert "recompile_limit = 10" in found.warm_up


@slow
def test_a_plan_that_there_was_no_time_to_confirm_is_given(cover):
    found = cover("needle_in_graph", stop_in_run=2)

    assert (found.verdict, len(found.calls), found.stopped) == ("unknown", 2, "it reached its time limit")


@slow
@pytest.mark.parametrize(
    ("name", "ranges", "reason"),
    [
        ("uncompiled", "batch=2..9", "no request reached a compiled graph"),
        ("crashing", "batch=2..9", "exited with status 3"),
        ("given_up", "batch=2..4", "torch runs _idle uncompiled"),
    ],
)
def test_no_recompile_is_not_always_good_news(cover, name, ranges, reason):
    found = cover(name, ranges)

    assert (found.verdict, reason in found.reason) == ("unknown", True)


@slow
def test_random_programs(apart):
    tally = apart(generated.run, 100, by_solver=True)

    assert tally.wrong == []
    assert tally.verdicts["proved"] >= 90
