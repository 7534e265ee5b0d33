"""Every labelled program gets its cause, and what is said about it means what it should.

These share one recording of all the programs, so they stay in one file.
"""

import json
import pkgutil
import re
from pathlib import Path

import pytest

from shapediag.render.json import report_document
from shapediag.render.terminal import provenance_text, report_text
from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import Program, QueryError, diagnose, outline, why
from shapediag_server.analysis.findings import rules as rule_modules
from shapediag_server.analysis.findings.pipeline.run import findings
from shapediag_server.analysis.findings.registry import RULES, loaded
from tests import labels
from tests.analysis.findings.disguises import statement_at

_LABELS = [*labels.corpus(), *labels.programs()]
# Those whose diagnosis rests most on what a line says.
_BY_SPELLING = {
    "asserted_in_export", "bit_length_of_size", "check_on_item", "comment_changes_cause", "format_spec_size",
    "gcd_of_size", "guard_divides", "guessed_check", "iterating_a_tensor", "keyword_spotter", "len_in_export",
    "list_times_size", "mean_of_nothing", "raise_after_message", "ring_cache_decoder", "size_as_key",
    "tensor_truth_export", "two_pins",
}  # fmt: skip


def first(trace):
    return diagnose(trace).findings[0]


def related_lines(finding):
    return {step.place.line for step in finding.related}


def notes(provenance):
    return [step.note for history in provenance.histories for step in history.steps]


@pytest.mark.parametrize("label", _LABELS, ids=lambda label: label.path.stem)
def test_cause(trace_of, label):
    report = diagnose(trace_of(label.path.stem))

    labels.assert_diagnosed(report, label)
    assert len(report_text(report).plain.splitlines()) <= 40
    assert all(guard.location.line for compiled in report.compiles for guard in compiled.guards)
    assert not [each.title for each in report.findings if re.search(r"\bs\d+\b|L\[", each.title)]


@pytest.mark.parametrize(
    ("name", "mechanism"),
    [
        ("keyword_spotter", "f_string"),
        ("load_forecaster", "loop"),
        ("size_as_key", "dict_key"),
        ("len_in_export", "len"),
        ("gcd_of_size", "math"),
        ("citation_gnn", "int_schema"),
        ("ray_renderer", "backward_formula"),
        ("intent_classifier", "parameter_size"),
        ("two_sided_branches", "bounds"),
        ("ecg_patcher", "branch"),
        ("reward_scorer", "zero_one"),
        ("latent_denoiser", "duck_sizing"),
        ("transposed_input", "strides"),
        ("stream_transcriber", "int_attribute"),
        ("lidar_summary", "backend"),
        ("toggled_flag", "other_guard"),
        ("pyramid_decoder", "packed_sizes"),
        ("shard_planner", "near_match"),
        ("memory_reader", "cond_leak"),
        ("phase_shifter", "cond_leak"),
        ("dual_tower", "stale_symbol"),
    ],
)
def test_mechanism(trace_of, name, mechanism):
    assert first(trace_of(name)).mechanism == mechanism


def test_one_function_is_one_mechanism_however_it_is_spelled(trace_of):
    found = diagnose(trace_of("comment_changes_cause")).findings

    assert [(each.mechanism, each.basis) for each in found] == [("math", "recorded")] * 3
    assert len({each.id for each in found}) == 3


def test_no_check_is_offered_on_a_guess(trace_of):
    finding = first(trace_of("guessed_check"))

    assert not any("torch._check(" in line for line in finding.help)
    assert not any("settle" in note or "prove" in note for note in finding.notes)


def test_a_check_that_the_known_facts_prove_is_offered_at_no_cost(trace_of):
    (suggestion,) = first(trace_of("implied_check")).suggestions

    assert (suggestion.source.idiom, suggestion.source.argument) == ("check", "low < high")
    assert "rejects no input" in suggestion.cost


def test_each_pinned_size_has_its_own_finding(trace_of):
    found = diagnose(trace_of("two_pins")).findings

    assert [(each.title.split()[0], each.mechanism) for each in found] == [
        ("x.shape[0]", "len"),
        ("y.shape[0]", "int"),
    ]
    assert not any("also names" in note for each in found for note in each.notes)


def test_suggestions_say_what_to_change_as_data(trace_of):
    declared = first(trace_of("frame_stacker")).suggestions[0].declaration
    rewritten = first(trace_of("ring_cache_decoder")).suggestions[0].source
    example, setting = first(trace_of("duck_across_inputs")).suggestions

    assert (declared.tensor, declared.dimension, declared.multiple, declared.min, declared.max) == (
        "frames",
        1,
        4,
        2,
        100,
    )
    assert (rewritten.idiom, rewritten.argument, rewritten.line) == ("positive_divisor", "spare", 10)
    assert rewritten.code.endswith("% spare")
    assert set(example.example.condition.split(" != ")) == {"query.shape[0]", "key.shape[0]"}
    assert (setting.setting.name, setting.setting.value) == (
        "torch.fx.experimental._config.use_duck_shape",
        "False",
    )


@pytest.mark.parametrize("label", _LABELS, ids=lambda label: label.path.stem)
def test_help_evidence_and_spans_agree_with_the_trace(trace_of, label):
    trace, lines = trace_of(label.path.stem), label.path.read_bytes().splitlines()

    for finding in diagnose(trace).findings:
        assert any(0 < each.event <= len(trace.record.events) for each in finding.evidence)
        assert (finding.basis == "inferred") == any(each.inference for each in finding.evidence)
        for line, suggestion in zip(finding.help, finding.suggestions, strict=True):
            assert line.endswith(suggestion.text)
            assert suggestion.form == (suggestion.WhichOneof("change") or "advice")
            if (span := suggestion.source).code and not suggestion.place.library:
                assert b"\n".join(lines[span.line - 1 :])[span.column :].startswith(span.code.encode())


def test_a_rule_that_crashes_is_a_gap_and_the_other_findings_stay(trace_of):
    def broken(program):
        raise KeyError("s0")

    rules = {**RULES, "data_dependent": broken}
    pinned, undecided = (
        findings(Program.of(trace_of(name)), rules) for name in ("keyword_spotter", "token_router")
    )

    assert [each.kind for each in pinned.diagnoses] == [
        each.kind for each in diagnose(trace_of("keyword_spotter")).findings
    ]
    assert "the rule data_dependent crashed" in pinned.gaps[0]
    # Its error is not then put down to something other than shapes.
    assert (undecided.diagnoses, len(undecided.gaps)) == ([], 1)


@pytest.mark.parametrize(
    "label",
    [
        pytest.param(each, marks=() if each.path.stem in _BY_SPELLING else pytest.mark.slow)
        for each in _LABELS
    ],
    ids=lambda label: label.path.stem,
)
def test_how_a_program_is_written_changes_no_diagnosis(trace_of, disguised_trace_of, label):
    def told(trace):
        found = diagnose(trace).findings
        return [(each.kind, each.severity, each.mechanism, statement_at(each.cause)) for each in found]

    assert told(disguised_trace_of(label.path.stem)) == told(trace_of(label.path.stem))


@pytest.mark.parametrize("label", _LABELS, ids=lambda label: label.path.stem)
def test_what_is_left_out_for_speed_changes_no_answer(trace_of, label):
    trace = trace_of(label.path.stem)
    program = Program.of(trace)

    assert report_text(outline(program)).plain == report_text(diagnose(trace)).plain
    assert findings(program, {name: loaded(name) for name in RULES}) == program.view(findings)


def test_every_rule_is_run():
    assert {module.name for module in pkgutil.iter_modules(rule_modules.__path__)} == RULES.keys()


def test_a_division_shows_the_original_divisor_and_each_step(trace_of):
    finding = first(trace_of("ring_cache_decoder"))

    assert "cache.shape[0] - fresh.shape[0]" in finding.title
    assert (finding.cause.line, related_lines(finding)) == (7, {6, 10})
    assert "torch.sym_max(spare, 1)" in finding.help[0]


def test_every_link_of_an_equality_chain_is_shown(trace_of):
    finding = first(trace_of("caption_fuser"))

    assert related_lines(finding) == {6, 27}
    assert "audio.shape[1]" in finding.cause_note
    assert "self.ramp.shape[0]" in finding.cause_note


def test_the_declaration_that_would_hold_is_offered(trace_of):
    assert "4 * Dim('steps_4', min=2, max=100)" in first(trace_of("frame_stacker")).help[0]
    assert "mark_dynamic(x, 0, min=17, max=128)" in first(trace_of("marked_range_branch")).help[0]


def test_a_failed_assert_gives_the_real_values(trace_of):
    steps = [step.note for step in first(trace_of("anchor_contrast")).related]

    assert "in this call anchor.shape[0] is 1 and others.shape[0] is 3" in steps


def test_broadcasting_is_not_blamed_for_a_view(trace_of):
    assert not any("broadcast" in note for note in first(trace_of("view_of_selection")).notes)


def test_a_check_is_advised_in_the_line_s_own_variables_with_its_cost(trace_of):
    advice = first(trace_of("token_router")).help[0]

    assert "torch._check(group.shape[0] > 0)" in advice
    assert "rejects" in advice


def test_a_bound_that_nearly_answers_the_question_is_pointed_out(trace_of):
    assert "only the value 0 goes the other way" in first(trace_of("token_router")).notes[-1]
    assert not any("nearly" in note for note in first(trace_of("cache_overflow_test")).notes)


def test_knock_on_pins_and_their_recompiles_fold_into_the_root(trace_of):
    warnings = [each for each in diagnose(trace_of("keyword_spotter")).findings if each.severity == "warning"]

    (finding,) = warnings
    assert "mel.shape[1] and gain.shape[1]" in finding.title
    assert finding.seconds_lost > 0
    assert any("recompile limit" in note for note in finding.notes)


def test_the_recompile_that_makes_a_size_dynamic_and_a_harmless_pin_are_notes(trace_of):
    found = [*diagnose(trace_of("load_forecaster")).findings, *diagnose(trace_of("protein_encoder")).findings]

    assert [each.mechanism for each in found if each.severity == "note"] == [
        "automatic_dynamic",
        "parameter_size",
    ]


def test_json_has_the_contract_s_shape(trace_of):
    document = json.loads(json.dumps(report_document(diagnose(trace_of("review_sentiment")), "t")))

    assert (document["schema"], document["outcome"], document["complete"]) == (1, "error", True)
    (finding,) = document["findings"]
    assert (Path(finding["cause"]["file"]).name, finding["cause"]["line"]) == ("review_sentiment.py", 14)
    assert finding["related"] == []
    assert {"text", "phase", "location"} <= document["compiles"][0]["guards"][0].keys()


def test_an_incomplete_trace_is_never_called_clean(trace_of):
    whole = trace_of("protein_encoder")
    record = type(whole.record)()
    record.CopyFrom(whole.record)
    record.ClearField("end")

    assert "no shape problems" in report_text(diagnose(whole)).plain
    assert "no shape problems" not in report_text(diagnose(Trace(record))).plain
    assert "incomplete trace" in report_text(diagnose(Trace(record))).plain


def test_why_takes_a_size_by_any_of_its_names(trace_of):
    trace = trace_of("caption_fuser")
    symbol = next(
        each.symbol for each in diagnose(trace).compiles[0].symbols if each.name == "audio.shape[1]"
    )

    answers = [
        notes(why(trace, name))
        for name in ("audio.shape[1]", "audio.size(1)", "audio", symbol, f"0/0:{symbol}")
    ]

    assert all(answer == answers[0] for answer in answers)
    assert "mul guards on text.shape[1] == 24" in answers[0]
    assert "became 24" in provenance_text(why(trace, symbol)).plain


def test_why_takes_a_guard_or_a_line(trace_of):
    trace = trace_of("ecg_patcher")
    guard = next(each for each in diagnose(trace).compiles[0].guards if "% 8 != 0" in each.text)

    assert "fails when signal.shape[1] is 128, which leads to compile 0/1" in notes(why(trace, guard.id))
    assert "this line guards on signal.shape[1] % 8 != 0" in notes(why(trace, "ecg_patcher.py:9"))
    assert any(
        note.startswith("sympy simplifies")
        for note in notes(why(trace_of("frame_stacker"), "frame_stacker.py:8"))
    )


@pytest.mark.parametrize(
    ("subject", "words"),
    [
        ("signal.shape[7]", "signal.shape[1]"),
        ("g99", "0/0 has"),
        ("7/7:g1", "0/1"),
        ("other.py:3", "ecg_patcher.py"),
    ],
)
def test_why_says_what_the_trace_does_have(trace_of, subject, words):
    with pytest.raises(QueryError, match=re.escape(words)):
        why(trace_of("ecg_patcher"), subject)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("traced_then_exported", 'tracing_mode="symbolic"'),
        ("string_as_key", "instead of looking it up"),
        ("int_without_dynamic", "under dynamic=False"),
        ("one_runs_too", "1 is not refused either"),
        ("strides_in_inductor", "probably a bug in torch"),
    ],
)
def test_what_is_said_fits_the_cause(trace_of, name, words):
    assert words in report_text(diagnose(trace_of(name))).plain


@pytest.mark.parametrize(
    "name", ["causal_mixer", "dual_tower", "window_energy", "bucket_planner_backend", "token_router"]
)
def test_torch_is_not_blamed_for_what_the_program_does(trace_of, name):
    assert "bug in torch" not in report_text(diagnose(trace_of(name))).plain
