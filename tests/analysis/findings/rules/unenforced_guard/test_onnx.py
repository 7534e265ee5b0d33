"""What torch.onnx.export loses, against onnxruntime."""

import inspect

import pytest
import torch
from torch.export import Dim

import shapediag
from shapediag.render.terminal import report_text
from tests.analysis.findings.rules.unenforced_guard import cases
from tests.analysis.findings.rules.unenforced_guard.cases import (
    Module,
    named_size,
    outcome,
    problems,
    rows,
    verdict,
)
from tests.harness import write

pytestmark = pytest.mark.processes

onnxruntime = pytest.importorskip("onnxruntime")
onnxruntime.disable_telemetry_events()


def _runner(program):
    session = onnxruntime.InferenceSession(
        program.model_proto.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    return lambda x: session.run(None, {"x": x.numpy()})[0]


@pytest.fixture
def converted(recording):
    def record(function, dim, example=10):
        with recording() as result:
            program = torch.onnx.export(
                Module(function).eval(), (rows(example),), dynamic_shapes=({0: dim},), verbose=False
            )
        return result, _runner(program)

    return record


@pytest.mark.parametrize(
    ("function", "dim", "mechanism"),
    [
        (cases.uneven, "n", "branch"),
        (cases.above, Dim.AUTO, "branch"),
        # The exporter narrows this one, and tries again.
        (cases.above, Dim("n", max=64), "branch"),
        (cases.single, "n", "branch"),
        (cases.blocks, "n", "number"),
        (cases.pieces, "n", "number"),
        # Its range shrinks to one value, and the file's dimension stays dynamic.
        (cases.loop, Dim.AUTO, "number"),
        (cases.pooled, "n", "number"),
    ],
)
def test_the_size_that_is_named_goes_wrong(converted, function, dim, mechanism):
    result, run = converted(function, dim)

    (finding,) = problems(result)
    assert (finding.kind, finding.mechanism, finding.severity) == ("unenforced_guard", mechanism, "error")
    assert finding.cause.function == function.__name__
    assert result.failed
    assert outcome(run, function, named_size(finding)) in ("wrong", *["refused"] * (function is cases.pieces))
    assert verdict(result, named_size(finding)) == "unchecked"
    assert "raise" not in f"{report_text(result.report)} {result.sizes().compiles[-1].notes}"


@pytest.mark.parametrize(
    ("function", "dim", "sizes"),
    [
        (cases.both_ways, "n", (2, 9)),
        (cases.head, "n", (1, 3, 20)),
        (cases.flattened, "n", (1, 20)),
        (cases.validated, "n", (2, 32)),
        (cases.positions, "n", (1, 16)),
        (cases.above, Dim("n", min=9), (9, 40)),
        (cases.uneven, 4 * Dim("quarter", max=16) + 2, (6, 14)),
    ],
)
def test_a_sound_file_is_no_finding(converted, function, dim, sizes):
    result, run = converted(function, dim)

    assert result.findings == []
    assert {outcome(run, function, n) for n in sizes} == {"right"}


def test_a_pinned_size_is_part_of_the_files_type(converted):
    result, run = converted(cases.loop, Dim("n", max=64))

    assert [(each.kind, each.cause.function) for each in problems(result)] == [
        ("constraint_violation", "loop")
    ]
    assert (verdict(result, 9), outcome(run, cases.loop, 9)) == ("rejected", "refused")


def test_a_program_that_the_user_exported_still_raises(recording):
    with recording() as result:
        program = torch.export.export(Module(cases.uneven), (rows(10),), dynamic_shapes=({0: Dim.DYNAMIC},))
        torch.onnx.export(program.run_decompositions(), verbose=False)

    (finding,) = result.findings
    assert finding.kind == "unenforced_guard"
    assert "the exported program that it was made of does raise there" in finding.notes


class _Gathered(torch.nn.Module):
    def __init__(self, axis, reads_length):
        super().__init__()
        self.gru, self.axis, self.reads_length = (
            torch.nn.GRU(3, 4, batch_first=bool(axis)),
            axis,
            reads_length,
        )

    def forward(self, x):
        order, states = x[..., :1].long(), self.gru(x)[0]
        return states.gather(
            self.axis, order.expand_as(states) if self.reads_length else order.expand(-1, -1, 4)
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("axis", "reads_length", "fails"),
    # In the last, it is the optimizer that writes the length into a Reshape.
    [(1, True, True), (1, False, False), (0, False, True)],
)
def test_a_pin_counts_only_if_its_number_is_in_the_file(workdir, axis, reads_length, fails):
    write(
        "main.py",
        f"import torch\n{inspect.getsource(_Gathered)}\n"
        f"model, shapes = _Gathered({axis}, {reads_length}).eval(), ({{{axis}: torch.export.Dim('steps')}},)\n"
        f"example, other = (torch.ones(steps, 2, 3).movedim(0, {axis}).contiguous() for steps in (5, 8))\n"
        "torch.onnx.export(model, (example,), dynamic_shapes=shapes)(other)\n",
    )

    result = shapediag.trace("main.py")

    assert result.report.outcome == ("error" if fails else "ok") and result.report.complete
    assert [each.kind for each in result.findings] == ["unenforced_guard"] * fails
    assert ("ONNX Runtime then fails" in str(result)) == fails
