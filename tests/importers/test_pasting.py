"""However an error is pasted, its kind stays the same."""

import html
import json
import random
import re
import textwrap
from pathlib import Path

import pytest

import shapediag
from shapediag_server.analysis.queries.explain import explain
from tests.importers.test_classify import WORDINGS
from tests.importers.test_explain import PASTES, cut, prefixed
from tests.runner import run_programs

HERE = Path(__file__).parent
KINDS = json.loads((HERE / "errors" / "expected.json").read_text())
ERRORS = {name: (HERE / "errors" / name).read_text(encoding="utf-8") for name in KINDS}

# What a program's surroundings do to each line, then how the text is broken, then how it is sent.
LABELS = {
    **{name: PASTES[name] for name in ("ci", "gh", "torch log", "ray", "pytest", "colour", "indented")},
    "vllm": prefixed("(EngineCore_0 pid=1) ERROR 01-01 10:00:00 [core.py:1] "),
    "vllm without a clock": prefixed("(Worker_TP0 pid=1) ERROR 01-01 [core.py:1] "),
    "colour spelled out": prefixed("^[[0;36m(EngineCore_DP0 pid=7)^[[0;0m "),
    "colour without its escape": prefixed("[1;36m(VllmWorker rank=0 pid=7)[0;0m "),
    "rank": prefixed("[rank0]: "),
    "srun": prefixed("3: "),
    "mpirun": prefixed("[1,0]<stderr>:"),
    "compose": prefixed("server-1  | "),
    "exception group": prefixed("    | "),
    "comment": prefixed("# "),
}
SENT = {
    "markdown": PASTES["markdown"],
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "html": lambda text: f"<pre><code>{html.escape(text)}</code></pre>",
    "html breaks": lambda text: html.escape(text).replace("\n", "<br>"),
    "json": lambda text: json.dumps({"level": "error", "message": "\n" + text + "\n\n"}),
    "smart quotes": lambda text: re.sub(r'"([^"\n]*)"', "\u201c\\1\u201d", text).replace("'", "\u2019"),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "prose": lambda text: f"Hello, my model fails:\n\n{text}\n\nWhat can I do?",
}
WRAPPED = {
    "terminal": cut,
    "mail": lambda text, width: "\n".join(textwrap.fill(line, width) for line in text.split("\n")),
}


def kind_of(text):
    return next((finding.kind for finding in explain(text)), None)


def kinds_when_damaged(name):
    """A log whose guards cannot be read shows only that something was compiled again."""
    return {KINDS[name], "recompile"} if "Recompiling function" in ERRORS[name] else {KINDS[name]}


@pytest.mark.parametrize("name", KINDS)
def test_each_error_gets_its_kind(name):
    assert kind_of(ERRORS[name]) == KINDS[name]


@pytest.mark.parametrize("disguise", [*LABELS, *SENT])
def test_a_disguise_leaves_the_kind(disguise):
    change = (LABELS | SENT)[disguise]
    texts = [*ERRORS.values(), *(text for _, text in WORDINGS)]
    assert [text[-200:] for text in texts if kind_of(change(text)) != kind_of(text)] == []


@pytest.mark.parametrize("name", KINDS)
def test_disguises_on_top_of_each_other_leave_the_kind(name):
    draw = random.Random(name)
    for _ in range(8):
        label, wrap, sent = (draw.choice(list(each)) for each in (LABELS, WRAPPED, SENT))
        width = draw.randrange(72, 160)
        text = SENT[sent](LABELS[label](WRAPPED[wrap](ERRORS[name], width)))
        assert kind_of(text) in kinds_when_damaged(name), (label, wrap, width, sent)


@pytest.mark.parametrize("name", KINDS)
def test_a_text_cut_short_gets_its_kind_or_none(name):
    lines = ERRORS[name].splitlines(keepends=True)
    allowed = {None, *kinds_when_damaged(name)}
    for at in random.Random(name).choices(range(len(lines)), k=10):
        assert {kind_of("".join(part)) for part in (lines[:at], lines[at:])} <= allowed, at


@pytest.mark.parametrize(
    "wrapper",
    [
        "torch._dynamo.exc.BackendCompilerFailed: backend='inductor' raised:\n{type}: {message}",
        "torch._inductor.exc.InductorError: LoweringException: {type}: {message}\n  target: aten.add.Tensor",
        "torch.onnx._internal.exporter._errors.TorchExportError: Failed to export the model.\n\n"
        "## Exception summary\n\n<class '{type}'>: {message}",
        "RuntimeError: Worker failed with error '{message}', please check the stack trace above",
        "**{type}**: {message}",
        "`{type}: {message}`",
        "{message}",
    ],
)
@pytest.mark.parametrize(
    ("kind", "error"),
    [
        ("symbolic_unsupported", "TypeError: unhashable type: non-nested SymInt"),
        ("runtime_assert", "RuntimeError: Runtime assertion failed for expression u0 >= 2 on node 'ge'"),
        ("unknown_symbol", "AssertionError: For s1 + 1, expected [s1] to have been codegen-ed."),
    ],
)
def test_a_wrapper_does_not_hide_the_cause(wrapper, kind, error):
    type_name, message = error.split(": ", 1)
    assert kind_of(wrapper.format(type=type_name, message=message)) == kind


def test_a_notebook_names_the_line():
    [finding] = explain(
        "<ipython-input-4-0a> in forward(self, x)\n      6     n = x.sum().item()\n----> 7     if n:\n\n"
        "GuardOnDataDependentSymNode: Could not guard on data-dependent expression Ne(u0, 0)"
    )
    assert (finding.related[0].place.line, finding.related[0].place.source) == (7, "if n:")


def test_a_logged_pin_has_its_line():
    [finding] = explain(ERRORS["guard_added_line.txt"])
    assert (finding.title, finding.severity, finding.cause.line) == (
        "s31 was specialized to 128",
        "warning",
        40,
    )


@pytest.mark.parametrize("name", ["parameter_limit.txt", "parameter_among_failures.txt"])
def test_a_parameter_is_not_said_to_be_pinned_by_a_line(name):
    [finding] = explain(ERRORS[name])
    assert finding.suggestions[0].setting.name.endswith("force_parameter_static_shapes")
    assert not any("specializes" in note for note in finding.notes)


def test_a_guard_without_its_function_keeps_its_words_and_its_line():
    [finding] = explain(ERRORS["int_argument_guard.txt"])
    assert "longest_key == 496" in finding.title
    assert [(step.place.file, step.place.line) for step in finding.related] == [("kernels/rope.py", 667)]


def test_a_guard_on_an_object_names_it():
    [finding] = explain(ERRORS["object_id_guards.txt"])
    assert finding.title.endswith("self.attn.handler is another object")


def test_one_guard_on_a_size_among_those_on_objects_is_a_recompile():
    assert kind_of(ERRORS["object_id_guards.txt"].rstrip() + "\n- 2/5: x.size()[0] <= 8") == "recompile"


def test_an_assertion_on_an_input_blames_no_fake_kernel():
    text = ERRORS["stride_assert_on_input.txt"]
    [on_input], [on_result] = explain(text), explain(text.replace("primals_1", "buf3"))
    assert any("primals_1, an input" in note for note in on_input.notes)
    assert "opcheck" not in str(on_input.help) and "opcheck" in str(on_result.help)


def test_a_declaration_without_a_range_is_said_whole():
    [finding] = explain(ERRORS["onnx_summary_batch_not_one.txt"])
    assert "declared: batch = images.shape[0]" in finding.notes


def test_a_violation_that_lost_its_dash_keeps_its_pin():
    [finding] = explain(
        "Constraints violated (n)!\nNot all values of n = L['x'].size()[0] in the specified range"
        " are valid because n was inferred to be a constant (6)."
    )
    assert finding.title.endswith("specializes it to 6")


@pytest.mark.parametrize("reason", ["last reason: len(parts) == 5", 'reasons:  ["len(parts) == 5"]'])
def test_a_limit_without_indents_keeps_its_function_and_guard(reason):
    [finding] = explain(
        f"torch._dynamo hit config.recompile_limit (8)\nfunction: 'step' (/srv/app/net/blocks/up.py:120)\n{reason}"
    )
    assert finding.title == "step hit the limit of 8 compiles: the guard len(parts) == 5 failed"


def test_a_stack_that_inductor_prints_is_that_of_an_operand():
    [step] = explain(ERRORS["pytest_invalid_ranges.txt"])[0].related
    assert (step.place.line, step.place.function) == (345, "forward")
    assert step.place.source.endswith("**kwargs)") and "operand" in step.note


RECORDED = {
    "spec_keys": ("constraint_violation", "malformed_declaration"),
    "mark_inside": ("not_shape", "mark_inside"),
    "cond_slices": ("symbolic_unsupported", "branch_strides"),
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return run_programs(
        tmp_path_factory.mktemp("runs"), [HERE / "programs" / f"{name}.py" for name in RECORDED]
    )


@pytest.mark.parametrize("name", RECORDED)
def test_a_run_and_its_printed_error_agree(runs, name):
    recorded = shapediag.load(runs / f"{name}.sdtrace").findings[0]
    pasted = explain((runs / f"{name}.log").read_text())[0]
    assert (recorded.kind, recorded.mechanism) == (pasted.kind, pasted.mechanism) == RECORDED[name]
