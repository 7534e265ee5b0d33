"""Causes that lie far from where they show: behind helpers, floats, graph breaks, other guards and eager mode.

These share one recording of all the programs, so they stay in one file.
"""

import functools
import re
from pathlib import Path

import pytest

from shapediag.render.terminal import report_text
from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import Program, diagnose, why
from shapediag_server.analysis.queries.sizes.summary import sizes
from tests import labels

LABELS = {each.path.stem: each for each in labels.programs(Path(__file__).parent / "programs")}
# Both of its guards are on one line, which has room for one mark.
LABELS["second_guard_hidden"] = LABELS["second_guard_hidden"]._replace(
    others=(("constraint_violation", LABELS["second_guard_hidden"].lines[0]),)
)
# Each loads a large package.
SLOW = ("onnx_loop", "box_filter")


@pytest.fixture(scope="module")
def trace_of(trace_file):
    @functools.cache
    def load(name):
        options = ["--keep-going"] if name == "behind_data" else []
        return Trace.open(trace_file(LABELS[name].path, *options))

    return load


def first(trace):
    return diagnose(trace).findings[0]


@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=pytest.mark.slow if each in SLOW else ()) for each in LABELS]
)
def test_cause(trace_of, name):
    report = diagnose(trace_of(name))

    labels.assert_diagnosed(report, LABELS[name])
    assert len(report_text(report).plain.splitlines()) <= 40
    for finding in report.findings:
        assert not re.search(r"\b[su]\d+\b|<value| \.\.\. ", " ".join([finding.title, *finding.help]))


@pytest.mark.parametrize(
    ("name", "title", "help_"),
    [
        ("packed_lstm", "PackedSequence", "padded batch"),
        ("pad_if_needed", "x.shape[1] % 4 != 0", "every size"),
        ("size_through_div", "packed into a tensor", "//"),
        ("float_step", "cannot prove", "-1 for -1.0"),
        ("late_argument_pin", "x.shape[1] is specialized", "dimension 1 of the tensor that you pass as mask"),
        ("wrong_input_named", "needs input_values.shape[1] >= 10", "input_values.shape[1]"),
        ("self_written_flag", "self.config.kind", "set self.config.kind before the first call"),
        ("growing_list", "history", "change history outside"),
        ("kwargs_count", "this call passes mask", "same keys"),
        ("held_value", "int(index.max()) breaks the graph", "capture_scalar_outputs"),
        ("held_rows", "x[mask] breaks the graph", "capture_dynamic_output_shape_ops"),
        ("plain_lstm", "specializes it to 7", "register_lstm_while_loop_decomposition"),
        ("position_resizer", "specializes it to 9", "size= in place of scale_factor="),
        ("static_labels", "specializes it to 6", "declare labels.shape[0]"),
        ("custom_backward", "specializes it to 3", "drop the int()"),
        ("second_guard_hidden", "needs extra != 0", "pad"),
        ("unproved_hides_real", "needs y.shape[1] == x.shape[1]", "pad"),
        ("long_guard", "only for padded_w != w", "copy_"),
    ],
)
def test_it_is_said_in_the_program_s_own_names(trace_of, name, title, help_):
    finding = first(trace_of(name))

    assert title in finding.title
    assert help_ in finding.help[0]


def test_a_model_inside_torch_has_its_own_line(trace_of):
    assert first(trace_of("model_inside_torch")).cause.source.strip() == "if x.shape[0] == 3:"


@pytest.mark.parametrize(
    ("name", "size"), [("bound_wrong_line", "x.shape[0]"), ("helper_without_caller", "x.shape[0]")]
)
def test_sizes_and_why_give_the_same_line(trace_of, name, size):
    trace, (line,) = trace_of(name), LABELS[name].lines
    (dimension,) = [each for each in sizes(Program.of(trace)).compiles[-1].dimensions if each.name == size]

    assert line in {each.location.line for each in dimension.limits}
    assert line in {step.place.line for step in why(trace, size).histories[-1].steps}


def test_a_pin_has_one_line_in_every_answer(trace_of):
    trace = trace_of("adapter_embedder")

    assert first(trace).cause.line in {step.place.line for step in why(trace, "tokens").histories[0].steps}


@pytest.mark.parametrize("name", ["second_guard_hidden", "unproved_hides_real", "pad_if_needed"])
def test_real_guards_come_before_those_that_torch_could_not_prove(trace_of, name):
    *real, last = [each.mechanism for each in diagnose(trace_of(name)).findings if each.severity == "error"]

    assert (set(real), last) == ({"guard"}, "unproved")


def test_the_pieces_of_one_call_share_a_finding(trace_of):
    (finding,) = diagnose(trace_of("pieces_of_one_call")).findings

    assert (finding.mechanism, list(finding.compiles)) == ("zero_one", ["0/1", "1/1", "2/1"])


@pytest.mark.parametrize(
    ("name", "eager", "static", "mechanism"),
    [
        ("own_bug", "raised", "", "own_bug"),
        ("policy_scorer", "raised", "", "operands"),
        ("wrong_gradient", "raised", "", "gradient"),
        ("paired_rows", "raised", "", "check"),
        ("tracing_bug", "passed", "raised", "static_too"),
        ("dynamic_only", "passed", "passed", "dynamic_only"),
        ("block_scaled_linear", "passed", "raised", "fake_kernel"),
    ],
)
def test_eager_mode_and_static_sizes_are_asked(trace_of, name, eager, static, mechanism):
    report = diagnose(trace_of(name))

    assert (report.eager, report.static, report.findings[0].mechanism) == (eager, static, mechanism)
    assert report.findings[0].title.startswith("eager mode fails too: ") == (eager == "raised")


@pytest.mark.parametrize("name", ["own_bug", "tracing_bug", "dynamic_only"])
def test_without_their_answer_the_cause_is_unknown(trace_of, name):
    record = type(trace_of(name).record)()
    record.CopyFrom(trace_of(name).record)
    record.ClearField("reruns")

    assert (first(Trace(record)).kind, first(Trace(record)).HasField("cause")) == ("unknown", False)


def test_what_lies_behind_an_error_about_data_is_marked_as_assumed(trace_of):
    found = diagnose(trace_of("behind_data")).findings

    assert [(each.basis, len(each.assumptions)) for each in found] == [
        ("recorded", 0),
        ("assumed", 1),
        ("assumed", 2),
    ]
    assert found[1].assumptions[0].startswith("kept.shape[0] > 2")
