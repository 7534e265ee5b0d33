"""What is said about a pasted error, however it was pasted."""

import textwrap

import pytest

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import trace_pb2
from shapediag_server.analysis import Program
from shapediag_server.analysis.findings.diagnosis import Concerns, compose
from shapediag_server.analysis.findings.pipeline.run import Findings
from shapediag_server.analysis.queries.explain import explain
from shapediag_server.torchtext.messages.pasted import UnreadableTextError

MESSAGE = "Could not guard on data-dependent expression Ne(Mod(u0, u1), 0) (unhinted: Ne(Mod(u0, u1), 0))."
DATA_DEPENDENT = f"""\
Traceback (most recent call last):
  File "/opt/example/env/lib/python3.11/site-packages/torch/fx/experimental/sym_node.py", line 5, in guard
    r = self.evaluate()
torch.fx.experimental.symbolic_shapes.GuardOnDataDependentSymNode: {MESSAGE}

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "plan.py", line 30, in <module>
    compiled(x)
  File "/opt/example/env/lib/python3.11/site-packages/torch/_dynamo/eval_frame.py", line 9, in wrapper
    return fn(*args)
torch._dynamo.exc.UserError: {MESSAGE}

from user code:
   File "plan.py", line 22, in forward
    if rows % shards != 0:
"""
RECOMPILES = """\
V0101 10:00:00.1 7 guards.py:5] [0/1] [__recompiles] Recompiling function step in m.py:4
V0101 10:00:00.1 7 guards.py:5] [0/1] [__recompiles]     triggered by the following guard failure(s):
V0101 10:00:00.1 7 guards.py:5] [0/1] [__recompiles]     - 0/0: {}
"""


def prefixed(prefix):
    return lambda text: "\n".join(prefix + line for line in text.split("\n"))


def cut(text, width=80):
    return "\n".join(
        line[at : at + width] for line in text.split("\n") for at in range(0, len(line) or 1, width)
    )


PASTES = {
    "ci": prefixed("2026-03-01T10:11:12.1234567Z "),
    "gh": prefixed("test (3.11)\tRun pytest\t2026-03-01T10:11:12.1234567Z "),
    "torch log": prefixed("[rank3]:E0301 10:11:12.123000 77 torch/_dynamo/utils.py:12] [0/0] "),
    "ray": prefixed("(Worker pid=41, ip=10.0.0.1) "),
    "pytest": prefixed("E   "),
    "colour": prefixed("\x1b[1;31m"),
    "indented": prefixed("    "),
    "markdown": lambda text: prefixed("> ")(f"It fails:\n```python\n{text}\n```"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "terminal": cut,
    "mail": lambda text: "\n".join(textwrap.fill(line, 72) for line in text.split("\n")),
    "interleaved ranks": lambda text: "\n".join(
        f"[rank{rank}]: {line}" for line in text.split("\n") for rank in (0, 1)
    ),
}


def test_a_chain_is_one_finding_and_its_surface_is_not_the_cause():
    [finding] = explain(DATA_DEPENDENT)
    assert finding.kind == "data_dependent"
    assert "(u0 % u1) != 0" in finding.title
    assert not finding.HasField("cause")
    assert [(step.place.file, step.place.line) for step in finding.related] == [("plan.py", 22)]
    assert finding.help[-1].endswith("shapediag trace plan.py")


@pytest.mark.parametrize("paste", PASTES)
def test_pasting_changes_nothing(paste):
    assert explain(PASTES[paste](DATA_DEPENDENT)) == explain(DATA_DEPENDENT)


def test_distinct_errors_get_a_finding_each():
    text = "torch.OutOfMemoryError: CUDA out of memory.\n" + DATA_DEPENDENT + "\nRuntimeError: u0 >= 2\n"
    assert [finding.kind for finding in explain(text)] == ["data_dependent", "runtime_assert", "not_shape"]


def test_a_pin_is_named_in_the_users_words_with_its_line():
    [finding] = explain(
        "ConstraintViolationError: Constraints violated (L['x'].size()[1])!\n"
        "  - You marked L['x'].size()[1] as dynamic but your code specialized it to be a constant (24).\n\n"
        'User stack:\n  File "m.py", line 17, in forward\n    y = x * self.ramp\n'
    )
    assert "x.shape[1]" in finding.title and "24" in finding.title
    assert (finding.cause.line, finding.cause.source) == (17, "y = x * self.ramp")


def test_what_is_only_probable_says_so():
    [finding] = explain("NameError: name 's0' is not defined")
    assert finding.basis == "inferred" and finding.evidence[0].inference
    assert finding.title.startswith("possibly")


def test_a_branch_is_the_cause_of_its_recompile():
    reason = "(x.size()[1] % 8) != 0  # if n % 8:  # m.py:9 in pad (_dynamo/symbolic_convert.py:9 in inner)"
    [finding] = explain(RECOMPILES.format(reason))
    assert (finding.kind, finding.severity, finding.cause.line) == ("recompile", "warning", 9)


def test_the_first_use_of_a_size_is_not_blamed_for_zero_one():
    reason = "2 <= x.size()[0]  # n = len(x)  # m.py:5 in step (due to 0/1 specialization in the framework)"
    [finding] = explain(RECOMPILES.format(reason))
    assert not finding.HasField("cause")
    assert [step.place.line for step in finding.related] == [4]


def test_turning_dynamic_is_a_note():
    [finding] = explain(RECOMPILES.format("tensor 'x' size mismatch at index 0. expected 4, actual 6"))
    assert finding.severity == "note"


def test_unknown_text_gives_nothing_and_binary_data_an_error():
    assert explain("hello") == []
    with pytest.raises(UnreadableTextError):
        explain(bytes(range(128, 256)) * 4)


def test_a_setting_or_a_declaration_is_data():
    [finding] = explain("torch._dynamo.exc.Unsupported: Unsupported Tensor.item() call")
    assert finding.suggestions[0].setting.name == "torch._dynamo.config.capture_scalar_outputs"
    [finding] = explain(RECOMPILES.format("tensor 'x' size mismatch at index 1. expected 4, actual 6"))
    declaration = finding.suggestions[0].declaration
    assert (declaration.how, declaration.tensor, declaration.dimension) == ("mark_dynamic", "x", 1)


def test_the_id_outlasts_other_symbols_and_line_numbers():
    [first], [second] = (
        explain(DATA_DEPENDENT),
        explain(DATA_DEPENDENT.replace("u1", "u7").replace("22", "25")),
    )
    assert first.id and first.id == second.id


def trace_with(message):
    record = trace_pb2.Record()
    record.compiles.add(label="0/0", function="forward")
    record.events.add(compile=1).error.chain.add(type="torch._dynamo.exc.UserError", message=message)
    return Trace(record)


@pytest.mark.parametrize("process", ["", "rank1"])
def test_a_trace_that_holds_the_error_in_any_process_answers_for_it(monkeypatch, process):
    main = failed = trace_with(MESSAGE)
    if process:
        main, failed.name = Trace(trace_pb2.Record()), process
        main.processes[process] = failed
    wanted = compose("data_dependent", "branch", "ours", Concerns(failed.label(1)))
    other = compose("data_dependent", "branch", "other", Concerns("1/0"))
    monkeypatch.setattr(
        "shapediag_server.analysis.queries.explain.findings", lambda _: Findings([other, wanted], [])
    )
    assert [finding.title for finding in explain(DATA_DEPENDENT, Program(main))] == ["ours"]


def test_a_trace_of_another_error_is_not_tied_to_it():
    [finding] = explain(DATA_DEPENDENT, Program(trace_with(MESSAGE.replace("Ne", "Eq"))))
    assert "the trace does not hold this error" in finding.notes


@pytest.mark.parametrize(
    ("statement", "ending", "kind"),
    [
        ("raise constraint_violation_error", "", "constraint_violation"),
        ("raise self._make_data_dependent_error(", "", "data_dependent"),
        ("assert buf3.stride() == (4, 1)", "AssertionError\n", "shape_mismatch"),
    ],
)
def test_a_traceback_without_a_message_is_read_by_its_statement(statement, ending, kind):
    (found,) = explain(f'  File "/env/torch/a.py", line 1, in f\n    {statement}\n{ending}')

    assert found.kind == kind and found.title.startswith("possibly")


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        (
            RECOMPILES.format(
                "tensor 'w' size mismatch at index 1. expected 6, actual 8. Guard failed on a parameter"
            ),
            "force_parameter_static_shapes",
            "mark_dynamic",
        ),
        ("a.cpp:9:4: error: 'zuf1' was not declared in this scope", "Python float", "sum of sizes"),
        ("AssertionError: expected size 8==8, stride 4==6 at dim=0", "does not show", "probably"),
    ],
)
def test_advice_follows_what_the_text_shows(text, wanted, unwanted):
    (found,) = explain(text)

    said = " ".join([*found.notes, *found.help])
    assert wanted in said and unwanted not in said


def test_a_size_specialized_to_one_gets_a_larger_example_and_not_a_static_size():
    text = "Constraints violated (batch)!\n  - Not all values of batch = L['x'].size()[0] in the specified range are "
    text += "valid because batch was inferred to be a constant (1).\nSuggested fixes:\n  batch = 1\n"

    (found,) = explain(text)

    assert "2 or more" in found.help[0] and not [
        each for each in found.help if "AUTO" in each or "= 1" in each
    ]
