"""An export that succeeds says what it accepts, and warns where that is less than was declared."""

import pytest

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import Program
from shapediag_server.analysis.model.export import narrowings
from tests import labels
from tests.harness import run_cli, write

_LABELS = labels.programs(labels.TESTS / "analysis/findings/rules/narrowed/programs")


@pytest.mark.parametrize("label", _LABELS, ids=lambda label: label.path.stem)
def test_cause(result_of, label):
    result = result_of(label.path.stem)

    labels.assert_diagnosed(result.report, label)
    assert result.clean == (label.kind == "clean") == ("no shape problems" in str(result))
    for finding in (each for each in result.findings if each.severity == "warning"):
        assert (finding.basis, bool(finding.witness)) == ("recorded", True)


@pytest.mark.parametrize(
    ("name", "mechanism", "words"),
    [
        ("narrowed_silently", "int", "accepts only 49..64"),
        ("static_by_two_guards", "loop", "accepts only 44"),
        ("hole_in_declared_range", "branch", "x.shape[0] is 8 and x.shape[1] is 8"),
        ("batch_of_one", "shape_rule", "x.shape[0] is 1 "),
        ("branch_beyond_table", "branch", "raises when x.shape[0] is 174"),
        ("pad_when_needed", "branch", "4 or more, in steps of 4"),
    ],
)
def test_the_title_says_what_is_left_or_what_is_refused(result_of, name, mechanism, words):
    (finding,) = result_of(name).findings

    assert finding.mechanism == mechanism
    assert words in finding.title


@pytest.mark.parametrize(
    ("name", "accepted"),
    [
        ("narrowed_silently", {"x": ["49..64"]}),
        ("position_table", {"x": ["2..512"]}),
        (
            "linked_inputs",
            {
                "x": ["2 or more"] * 2,
                "mask": ["x.shape[0]", "x.shape[1]"],
                "weight": ["x.shape[1]", "2 or more"],
            },
        ),
    ],
)
def test_the_report_states_the_sizes_of_each_input(result_of, name, accepted):
    exported = result_of(name).report.exports[0]

    assert {each.name: list(each.sizes) for each in exported.inputs} == accepted
    assert f"accepts x=[{accepted['x'][0]}]" in str(result_of(name))
    assert f"<code>x=[{accepted['x'][0]}]" in result_of(name).to_html()


def test_the_max_of_a_hint_is_a_limit(result_of):
    result = result_of("hint_max_ignored")
    (dimension,) = result.sizes().compiles[0].dimensions

    assert (dimension.min, dimension.max) == (2, 32)
    assert [result.try_sizes(x=(size,)).verdict for size in (32, 41)] == ["accepted", "rejected"]


def test_a_size_of_1_is_refused_only_if_a_guard_refuses_it(result_of):
    refused, runs = (
        result_of("batch_of_one").try_sizes(x=(1, 9)),
        result_of("hint_max_ignored").try_sizes(x=(1,)),
    )

    assert (refused.verdict, refused.unchecked) == ("rejected", False)
    assert (runs.verdict, runs.unchecked) == ("unknown", True)


def test_strict_fails_on_a_warning_or_on_what_was_not_checked(result_of, workdir):
    cut = workdir / "cut.sdtrace"
    cut.write_bytes(result_of("hint_max_ignored").path.read_bytes()[:-3])
    clean, warned = (result_of(name).path for name in ("hint_max_ignored", "narrowed_silently"))
    idle = run_cli("trace", write(workdir / "idle.py", "print()"), "--strict")

    assert [run_cli("show", path).returncode for path in (clean, warned)] == [0, 0]
    assert [run_cli("show", path, "--strict").returncode for path in (clean, warned)] == [0, 1]
    assert (idle.returncode, idle.stdout.splitlines()[-1]) == (
        1,
        "no compile was recorded; not checked: nothing was compiled",
    )
    assert run_cli("show", cut).stdout.splitlines()[-1].endswith("not checked: the trace is incomplete")


@pytest.mark.parametrize(
    ("name", "refused"),
    [("narrowed_silently", [3]), ("pad_when_needed", [3]), ("position_table", [])],
)
def test_without_time_for_the_solver_some_sizes_are_tried(result_of, monkeypatch, name, refused):
    monkeypatch.setattr(narrowings, "_MOST_SECONDS", -1)

    found = narrowings.narrowings(Program.of(Trace.open(result_of(name).path)))

    assert [max(each.refused.values()) for each in found.found] == refused
