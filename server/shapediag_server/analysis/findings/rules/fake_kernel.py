"""shape_mismatch: an operator's fake kernel describes another layout than its real kernel returns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Inference, Step, TorchsBug, compose
from shapediag_server.analysis.findings.suggestions import Advice, Inquiry
from shapediag_server.analysis.model import dataflow, places
from shapediag_server.analysis.model.errors import reruns
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.shape_envs import ShapeEnv, environment
from shapediag_server.analysis.wording import names
from shapediag_server.torchtext import errors, frames, operators

KIND, MECHANISM = "shape_mismatch", "fake_kernel"
_MATCH_THEM = (
    Advice(
        "give the fake result the real one's sizes and strides; if only strides differ, .contiguous()"
        " on the real result works too"
    ),
    Inquiry(
        "torch.library.opcheck tests that the two agree; after changing a fake kernel, clear Inductor's cache"
    ),
)


def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in program.failures:
        if failure.in_compile:
            if failure.says(KIND) and reruns.eager(failure).passed and (suspect := _upstream(failure)):
                yield _suspected(failure, suspect, "these sizes pass through {}, whose fake kernel is yours")
        elif errors.compares_with_fake(failure.root.message):
            yield _compared(failure, _checked_operator(failure))
        elif failure.in_graph and failure.says(KIND) and (suspect := _only_custom_operator(failure)):
            reason = "these sizes agreed while tracing, and {} is the graph's only operator with a fake kernel of yours"
            yield _suspected(failure, suspect, reason)


def _layout(env: ShapeEnv, value: pb.Value) -> str:
    def numbers(ids: Iterable[int]) -> str:
        return ", ".join(names.text(env, env.trace.expr(each)) for each in ids)

    return f"sizes [{numbers(value.sizes)}]" + (
        f" and strides [{numbers(value.strides)}]" if value.strides else ""
    )


def _checked_operator(failure: Failure) -> int:
    """The one that raised; else the first, in the newest graph that has it, of the name in the message."""
    if failure.event.operator:
        return failure.event.operator
    wanted = operators.short_name(errors.checked_operator(failure.root.message))
    rows = failure.trace.record.operators
    named = [each for each, row in enumerate(rows, 1) if operators.short_name(row.name) == wanted]
    return next((each for each in named if rows[each - 1].environment == rows[named[-1] - 1].environment), 0)


def _compared(failure: Failure, operator: int) -> Diagnosis:
    trace, row = failure.trace, failure.trace.operator(operator)
    env, name = environment(trace, row.environment), operators.short_name(row.name) or "an operator"
    title = f"the fake and the real kernel of {name} disagree"
    found = compose(
        KIND, MECHANISM, title, parts.explaining(failure, row.compile), parts.fact(trace, operator=operator)
    )
    if not operator:
        unknown = "the error names no operator that the trace holds, so the cause is unknown"
        return found.plus(Step(failure.call, failure.headline), unknown)
    results, position = trace.result(operator), errors.checked_output(failure.root.message)
    position = 0 if position is None and len(results) == 1 else position
    fake = results[position] if position is not None and position < len(results) else None
    real = next(
        (each.value for each in failure.held if each.name in frames.REAL_RESULTS and each.value.is_tensor),
        None,
    )
    which = f" for output {position}" if len(results) > 1 else ""
    promised = f"returns {_layout(env, fake)}{which}" if fake else "returns another layout"
    returned = f"returned {_layout(env, real)}" if real else f"disagrees: {failure.headline}"
    call = places.innermost(trace, row.stack)
    if row.fake_kernel:
        return found.plus(
            parts.blame(
                trace, places.innermost(trace, row.fake_kernel), f"the fake kernel {promised}", row.stack
            ),
            Step(places.innermost(trace, row.real_kernel), f"the real kernel {returned}"),
            Step(call, f"{name} is called here"),
            _MATCH_THEM,
        )
    return found.plus(
        parts.blame(trace, call, f"torch's shape rule for {name} {promised}", row.stack, *failure.stacks),
        f"the real kernel {returned}",
        failure.headline if real and fake and not fake.strides else "",
        TorchsBug("this is a bug in torch: its shape rule does not describe its kernel for these inputs"),
        Advice(
            "give it inputs that it need not resize or restride: allocated at their final size, and contiguous"
        ),
    )


def _only_custom_operator(failure: Failure) -> int:
    """Sizes that agreed while tracing can only differ at run time if a fake kernel was wrong."""
    trace, failing = failure.trace, failure.event.operator
    traced = [each for env in failure.environments()[:1] for each in dataflow.operators_of(trace, env.id)]
    earlier = [
        each for each in traced if trace.operator(each).fake_kernel and (not failing or each < failing)
    ]
    return earlier[0] if len({trace.operator(each).fake_kernel for each in earlier}) == 1 else 0


def _upstream(failure: Failure) -> int:
    """The nearest operator with a fake kernel of the user's, among those that the failing one reads from."""
    sources = dataflow.upstream(failure.trace, failure.event.operator)
    return max((each for each in sources if failure.trace.operator(each).fake_kernel), default=0)


def _suspected(failure: Failure, operator: int, reason: str) -> Diagnosis:
    trace, row = failure.trace, failure.trace.operator(operator)
    env, name = environment(trace, row.environment), operators.short_name(row.name)
    promised = "; ".join(_layout(env, value) for value in trace.result(operator)[:2] if value.is_tensor)
    reason = reason.format(name)
    return compose(
        KIND,
        MECHANISM,
        f"the fake kernel of {name} probably disagrees with the real one",
        parts.explaining(failure),
        parts.blame(trace, places.innermost(trace, row.fake_kernel), f"returns {promised}", row.stack),
        parts.fact(trace, operator=operator),
        Step(places.innermost(trace, row.real_kernel), "the real kernel"),
        Step(failure.surfaced, failure.headline),
        reason,
        Inference(reason),
        _MATCH_THEM,
    )
