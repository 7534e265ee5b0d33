"""The error that ended a process, where no other rule explains it: what is known to rule shapes in or out."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import catalog, parts
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Inference, Part, Step, compose
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Advice, AskEager, Inquiry, Option
from shapediag_server.analysis.model import dataflow
from shapediag_server.analysis.model.errors import reruns
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording.phrases import brief

KIND = "not_shape"
_STATICALLY = {
    "compile": "compile with dynamic=False",
    "export": "export without dynamic_shapes",
    "make_fx": "trace with tracing_mode='fake'",
}
# No size can bring these about.
_SURE = ("environment", "distributed", "missing_fake_kernel")


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in (each for each in program.failures if each.fatal):
        found = _by_message(failure) or _by_reruns(failure) or _by_trace(failure)
        surfaced: Part = None if found.cause else Step(failure.surfaced, "raised here")
        # Where memory runs out says little of what used it up.
        if found.kind == KIND and found.mechanism != "out_of_memory":
            surfaced = parts.blame_surfacing(failure, "raised here")
        yield found.plus(parts.explaining(failure), surfaced, failure.headline)


def _by_message(failure: Failure) -> Diagnosis | None:
    family = failure.match.family if failure.match else ""
    if family == "out_of_memory":
        return compose(
            KIND,
            "out_of_memory",
            f"the program ran out of {'GPU memory' if 'CUDA' in failure.headline else 'memory'}",
            Advice(
                "use smaller inputs or a smaller model: sizes stay symbolic whatever values they are traced with"
            ),
        )
    if family in ("unregistered_class", "mark_inside"):
        entry = catalog.PASTED[KIND, family]
        return compose(KIND, family, entry.titles[0], entry.suggestions)
    if failure.says("recompile"):
        return compose(
            "recompile",
            "forbidden",
            "a call needed a new compile, and recompiling was forbidden",
            Inquiry(
                "record again with recompiles allowed, to see which guard failed and the line that imposed it"
            ),
        )
    return None


def _by_reruns(failure: Failure) -> Diagnosis | None:
    static = reruns.static(failure)
    if reruns.eager(failure).alike:
        return compose(KIND, "own_bug", "this has nothing to do with symbolic shapes")
    if static.alike and (not static.had_symbols or failure.says(KIND)):
        return compose(
            KIND,
            "static_too",
            "this fails with static sizes too, so symbolic shapes are not the cause",
            "this call works in eager mode, so the fault lies in tracing or compiling it",
        )
    return _dynamic_only(failure) if static.passed else None


def _dynamic_only(failure: Failure) -> Diagnosis | None:
    env, operator = failure.environments()[0], failure.operator_name
    entry = failure.trace.compile(failure.event.compile or env.compile).entry
    works: Part = "it works with static sizes too"
    if entry == "export" and not dataflow.operators_of(failure.trace, failure.env.id):
        title = catalog.PASTED["constraint_violation", "malformed_declaration"].titles[-1]
        cause = Cause(failure.call, "without dynamic_shapes this export works")
        return compose("constraint_violation", "malformed_declaration", title, cause)
    if not _has_symbols(failure):
        return None
    if entry == "compile":
        works = (
            works,
            Option("torch.compile", "dynamic", "False", cost="that takes one compile for each size"),
        )
    if not failure.in_compile or failure.surfaced == failure.call:
        return compose(
            "unknown", "dynamic_only", "this fails only with dynamic sizes, for an unknown cause", works
        )
    sizes = dataflow.operand_sizes(failure.trace, failure.event.operator)
    return compose(
        "symbolic_unsupported",
        "dynamic_only",
        f"{operator or 'this line'} fails only with dynamic sizes",
        parts.blame_surfacing(failure, "raised here"),
        parts.born(env, (name for size in sizes for name in size.expr.symbols), 2),
        Inference("the line that raised is taken for the one that cannot take symbolic sizes"),
        Advice("write this line with other operations, or keep the sizes that reach it static"),
        works,
    )


def _has_symbols(failure: Failure) -> bool:
    return any(env.births for env in failure.environments())


def _by_trace(failure: Failure) -> Diagnosis:
    is_compiled = failure.in_compiled_code or failure.in_graph or reruns.eager(failure).outcome
    if not is_compiled or not _has_symbols(failure) or (failure.match and failure.match.family in _SURE):
        return compose(KIND, "other", "this failure has nothing to do with symbolic shapes")
    return compose(
        "unknown",
        "unexplained",
        "the cause of this failure is unknown, and symbolic shapes are not ruled out",
        Inference("no rule explains this error, which does not prove that shapes played no part"),
        _doubts(failure),
    )


def _doubts(failure: Failure) -> Iterator[Part]:
    static = reruns.static(failure)
    if failure.says(KIND):
        yield "its message is of a sort that seldom has to do with sizes"
    if reruns.went_away(failure):
        yield "it did not fail when it was traced again with the same dynamic sizes, after other calls"
        yield Advice("call the model once without compiling it, before this call")
    elif static.alike:
        yield "it fails with static inputs too, but some sizes then stay symbolic, such as those that depend on data"
    elif static.raised:
        yield f"with static sizes it fails in another way, at {brief(static.place)}: {static.detail}"
    else:
        yield AskEager("make this call without compiling: if it fails too, that is the program's own bug")
        yield Inquiry(
            f"{_statically(failure)}: if it fails in the same way, they are not the cause",
            when="to rule symbolic shapes out",
        )


def _statically(failure: Failure) -> str:
    env = failure.environments()[0]
    entry = failure.trace.compile(env.compile).entry
    if entry == "compile" and any(map(env.asked_by_name, env.births)):
        return "compile with dynamic=False, and mark no size"
    return _STATICALLY.get(entry, "trace with plain sizes")
