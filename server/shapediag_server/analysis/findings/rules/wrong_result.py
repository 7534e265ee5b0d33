"""wrong_result: a call that was made both compiled and in eager mode gave two results."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.findings.diagnosis import (
    Cause,
    Diagnosis,
    Part,
    Step,
    TorchsBug,
    Witness,
    compose,
)
from shapediag_server.analysis.findings.suggestions import Advice
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.program import Program
from shapediag_server.torchtext import paths

_STAGES = {
    "fake_kernel": "your fake kernel brings it",
    "guard_filter": "your guard_filter_fn brings it: with every guard kept it is right",
    "dynamo": "Dynamo's tracing brings it, before any backend",
    "aot_autograd": 'AOTAutograd brings it: backend="eager" is right',
    "inductor": 'Inductor brings it: backend="aot_eager" is right',
    "backend": 'the backend brings it: backend="aot_eager" is right',
    "exporter": "torch.export brings it",
    "onnx": "the conversion to ONNX brings it",
    "aot_inductor": "AOTInductor brings it: the exported program is right",
}
_TORCHS_OWN = ("aot_autograd", "inductor")


def rule(program: Program) -> Iterator[Diagnosis]:
    for wrong in program.main.record.check.wrong:
        stage = wrong.stage if wrong.stage in _STAGES else "unknown_stage"
        how = "exported" if stage in ("exporter", "onnx", "aot_inductor") else "compiled"
        static = {True: "static sizes show it too", False: "with static sizes it is right"}
        yield compose(
            "wrong_result",
            stage,
            f"the {how} {wrong.call} gives a wrong result",
            wrong.difference,
            _lines(wrong),
            _STAGES.get(stage, "the stage that brings it is unknown")
            + (f"; {static[wrong.static_too]}" if wrong.HasField("static_too") else ""),
            "a call that the program itself makes is wrong too"
            if wrong.is_own_call
            else "the program's own calls are right",
            TorchsBug("eager mode accepts this code, so it is probably a bug in torch")
            if stage in _TORCHS_OWN
            else "",
            Witness(tuple(sorted(wrong.sizes.values.items()))),
            _help(wrong),
            subject=wrong.function,
        )


def _lines(wrong: pb.WrongResult) -> Iterator[Part]:
    if wrong.fake_kernel.file:
        yield Cause(
            _place(wrong.fake_kernel),
            f"returns another size in dimension {wrong.dimension} than the real kernel returns",
        )
        yield Step(_place(wrong.first), wrong.first_difference)
    elif wrong.guard_filter.file:
        yield Cause(_place(wrong.guard_filter), "drops a guard that the graph needs")
        yield Step(_place(wrong.first), wrong.first_difference) if wrong.first.file else None
    elif wrong.first.file:
        yield Cause(_place(wrong.first), wrong.first_difference)
    else:
        yield "the line at which it goes wrong was not found" + (wrong.obstacle and f": {wrong.obstacle}")
    yield Step(_place(wrong.caller), "the call that it was made from") if wrong.caller.file else None


def _help(wrong: pb.WrongResult) -> Part:
    if wrong.stage == "fake_kernel":
        return Advice("give the fake result the real one's sizes")
    if wrong.stage == "guard_filter":
        return Advice("keep every guard")
    return Advice("compute this value in another way") if wrong.first.file else None


def _place(line: pb.WrongResult.Line) -> Place:
    return Place(
        line.file, line.line, line.function, line.source, library=bool(paths.installed_package(line.file))
    )
