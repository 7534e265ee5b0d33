"""constraint_violation where no guard is to blame: the example inputs themselves break the declaration."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.findings import catalog, parts
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Step, compose
from shapediag_server.analysis.findings.suggestions import Advice, Example
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.errors.violations import constant_violation, is_violation, violations
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import range_text
from shapediag_server.torchtext import errors

KIND = "constraint_violation"
_TITLE = "the example inputs contradict their declaration"


def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in filter(is_violation, program.failures):
        event = constant_violation(failure)
        found = _zero_or_one(failure, failure.trace.event(event).constant) if event else _outside(failure)
        yield found.plus(parts.explaining(failure), parts.fact(failure.trace, event))


def _zero_or_one(failure: Failure, constant: pb.ConstantSize) -> Diagnosis:
    name = failure.env.spell(constant.source)
    return compose(
        KIND,
        "zero_one",
        f"{name} is declared dynamic, but its example is {constant.value}",
        Cause(failure.call, f"{name} is {constant.value} here, and torch treats sizes 0 and 1 as constants"),
        Step(places.innermost(failure.trace, constant.declaration.stack), f"declares {name} dynamic"),
        Example(f"{name} >= 2", failure.call),
    )


def _outside(failure: Failure) -> Diagnosis:
    env, message = failure.env, failure.root.message
    if failure.match and failure.match.family == "malformed_declaration" and not env.guards:
        entry = catalog.PASTED[KIND, failure.match.family]
        cause = Cause(failure.call, failure.headline)
        return compose(KIND, failure.match.family, entry.titles[-1], cause, entry.meaning, entry.suggestions)
    outside = [name for name in env.births if env.asked_by_name(name) and not _is_within(env, name)]
    if outside and (declared_at := places.innermost(env.trace, env.symbol(outside[0]).declaration.stack)):
        name = names.symbol(env, outside[0])
        limits = range_text(name, *env.declared(outside[0]))
        return compose(
            KIND,
            "example",
            _TITLE,
            Cause(declared_at, f"declares {limits}"),
            Step(failure.call, f"here {name} is {env.hints[outside[0]]}"),
            parts.fact(env.trace, env.births[outside[0]]),
            Advice("widen the declared range"),
            Example(limits, failure.call),
        )
    complaint = env.spell(errors.first_violation(message) or failure.headline)
    if (
        named := outside or [each.symbol for each in violations(failure) if not each.unproved]
    ) or errors.says_example_differs(message):
        return compose(
            KIND,
            "example",
            _TITLE,
            Cause(failure.call, complaint),
            parts.born(env, named),
            Advice(
                "pass example inputs that satisfy the declaration, or change the declaration to cover them"
            ),
        )
    return compose(
        KIND,
        "unrecorded",
        "a declared dynamic dimension does not hold",
        Step(failure.call, complaint),
        "no recorded guard explains it, so the cause is unknown",
    )


def _is_within(env: ShapeEnv, symbol: str) -> bool:
    hint, (lower, upper) = env.hints.get(symbol), env.declared(symbol)
    return hint is None or ((lower is None or hint >= lower) and (upper is None or hint <= upper))
