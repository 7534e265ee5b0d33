"""What `export` says of the parts that it has exported."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import export_pb2 as out
from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_proto.v1 import report_pb2
from shapediag_server import analysis
from shapediag_server.analysis.findings.messages import finding
from shapediag_server.analysis.findings.pipeline.run import findings
from shapediag_server.analysis.wording.phrases import counted, listed
from shapediag_server.exporting import declarations
from shapediag_server.exporting.literals import source
from shapediag_server.exporting.plans import Part
from shapediag_server.exporting.spaces import Point

Reply = pb.ExportReply
_MOST_CONDITION = 60
_MOST_NARROWINGS = 3


def problems_in(trace: str) -> list[report_pb2.Finding]:
    found = analysis.Program.of(Trace.open(trace)).view(findings).diagnoses
    problems = [finding(each) for each in found if each.severity != "note" or each.kind == "specialization"]
    for each in problems:
        # The others are for a call of export that the user wrote.
        of_source = [one.text for one in each.suggestions if one.form == "source"]
        each.help[:] = of_source
        del each.suggestions[:]
    return problems


def exported(parts: Sequence[Part], is_onnx: bool) -> out.Export:
    answer = out.Export(calls=map(_call, parts))
    answer.verdict = "narrowed" if any(each.narrowings for each in answer.calls) else "exported"
    for part in (part for part, call in zip(parts, answer.calls, strict=True) if call.narrowings):
        answer.findings.extend(
            each
            for each in problems_in(part.programs[0].trace)
            if each.HasField("cause") and _limits_all(part, each)
        )
    if not answer.findings:
        answer.notes.extend(
            [f"with more sizes dynamic, {part.why_static}" for part in parts if part.why_static][:1]
        )
    answer.notes.extend(_splits(parts))
    every = [
        (point, reply) for own in parts for part in (own, *own.also) for point, reply in part.compared.items()
    ]
    right = [point for point, reply in every if reply.status == Reply.PASSED]
    own, data = sum(each.is_own for each in right), sum(bool(each.data) for each in right)
    answer.calls_agreed = len(right)
    counts = {
        f"{own} that your script made": own,
        f"{len(right) - own - data} at sizes that it never used": len(right) - own - data,
        f"{data} with other data": data,
    }
    calls = listed(text for text, count in counts.items() if count)
    answer.checked.append(f"the saved file, loaded afresh{' in ONNX Runtime' * is_onnx}: {calls}")
    if untried := [reply.detail for _, reply in every if reply.status in (Reply.UNTRIED, Reply.REFUSED)]:
        answer.notes.append(f"{counted(len(untried), 'call')} could not be compared: {untried[0]}")
    if own_operators := sorted(
        {name for part in parts for each in part.programs for name in each.traced.own_operators}
    ):
        answer.notes.append(
            f"it calls the custom operators of {listed(own_operators)}, which must be defined before it is loaded"
        )
    return answer


def _limits_all(part: Part, found: report_pb2.Finding) -> bool:
    """The finding is about the first program, and another may serve the calls that it is about."""
    if len(part.programs) == 1 or not found.witness:
        return True
    space, values = part.space, {}
    # A wrapper's parameters are the inputs' names as identifiers.
    witness = {re.sub(r"\W+", "_", key): size for key, size in found.witness.items()}
    for name, each in space.variables.items():
        (leaf, axis), root = each.root, space.sizes[each.root]
        if size := witness.get(re.sub(r"\W+", "_", f"{leaf}.shape[{axis}]")):
            values[name] = (size - root.constant) // root.factors[0][1]
    return not part.program_for(space.point(values))


def _splits(parts: Sequence[Part]) -> list[str]:
    """Why there are several programs."""
    needs = (
        part.programs[0].refusal(part.space.point(each.example))
        for part in parts
        for each in part.programs[1:]
    )
    short = [each for each in dict.fromkeys(needs) if 0 < len(each) <= _MOST_CONDITION]
    return (
        [f"the first program needs {listed(short)}, and load() picks another where that does not hold"]
        if short
        else []
    )


def _call(part: Part) -> out.ExportedCall:
    space, right = part.space, [each for each, reply in part.compared.items() if reply.status == Reply.PASSED]
    found = out.ExportedCall(module=space.form.module, inputs=_inputs(part), programs=len(part.programs))
    for other in part.also:
        found.also.append(
            ", ".join(
                f"{name}={_brief(each)}" for name, each in declarations.other_arguments(part, other).items()
            )
        )
    for name, each in space.variables.items():
        compared = [dict(point.values)[name] for point in right]
        found.sizes.add(
            name=name,
            min=each.low,
            max=each.high,
            step=each.step,
            least_compared=min(compared),
            largest_compared=max(compared),
        )
    refused = [
        (point, reply)
        for point, reply in part.compared.items()
        if reply.status in (Reply.UNSERVED, Reply.RAISED)
    ]
    # The program's own call, or else the one most like the example.
    refused.sort(
        key=lambda each: (not each[0].is_own, len(set(each[0].values) - space.example.items()), each[0].ones)
    )
    by_reason: dict[str, Point] = {}
    for point, reply in refused:
        by_reason.setdefault(reply.detail, point)
    for reason, point in list(by_reason.items())[:_MOST_NARROWINGS]:
        found.narrowings.add(reason=reason, sizes=dict(point.values))
    return found


def _inputs(part: Part) -> Iterator[str]:
    """The same tensor of every layer stands once, and so do the parts of one object that are alike."""
    space, shapes = part.space, dict[tuple[str, str], list[str]]()
    for leaf in space.form.leaves:
        if declarations.constant_of(space, leaf) is None:
            sizes = [
                f"({each})" if " " in str(each) else str(each) for each in declarations.shape_of(space, leaf)
            ]
            shape = "any float" if leaf.dtype == "float" else " x ".join(sizes) or "a scalar"
            start = re.match(r"\w*", leaf.name)
            shapes.setdefault((start[0] if start and "." in leaf.name else leaf.name, shape), []).append(
                leaf.name
            )
    for (root, shape), names in shapes.items():
        yield f"{names[0]}: {shape}" if len(names) == 1 else f"{len(names)} tensors in {root}: {shape}"
    constants = declarations.filled(
        space.form, lambda leaf: ... if (value := declarations.constant_of(space, leaf)) is None else value
    )
    if fixed := [
        f"{name}={source(each)}" for name, each in constants.items() if isinstance(each, (str, int, float))
    ]:
        yield ", ".join(fixed)


def _brief(value: Any) -> str:
    return (
        f"an empty {value['__class__'].partition(':')[2]}"
        if isinstance(value, dict) and "__class__" in value
        else source(value)
    )
