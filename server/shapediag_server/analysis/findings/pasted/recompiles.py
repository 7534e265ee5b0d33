"""The diagnosis of the recompiles that a log gives one reason for."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import catalog
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Inference, Part, Step, compose
from shapediag_server.analysis.findings.pasted.places import place
from shapediag_server.analysis.findings.suggestions import Advice, Declaration, Rewrite, Setting
from shapediag_server.torchtext import reasons, settings, sources
from shapediag_server.torchtext.messages.recompile_log import (
    Condition,
    Recompiles,
    changed_object,
    condition_in,
)
from shapediag_server.torchtext.messages.spelling import spoken

KIND = "recompile"


def diagnosis(group: Recompiles) -> Diagnosis:
    if mismatch := reasons.mismatch_in(group.last):
        source = sources.size if mismatch.what == "size" else sources.stride
        subject = spoken(source(mismatch.tensor, mismatch.dimension))
        why = f"{subject} was compiled as {mismatch.expected}, but is {mismatch.actual}"
        parts = _changed_layout(group, mismatch)
    else:
        condition = condition_in(group.last)
        subject, why = reasons.subject_of(condition.guard), f"the guard {spoken(condition.guard)} failed"
        why = spoken(changed_object(condition.guard)) or why
        parts = _failed_condition(condition)
    if group.limit:
        mechanism, what = "recompile_limit", f"hit {group.limit}"
    else:
        times = f" {len(group.logged)} times" if len(group.logged) > 1 else ""
        mechanism, what = "guard_failure", f"recompiled{times}"
    kind, title = KIND, f"{group.function.function if group.function else 'a function'} {what}: {why}"
    past_limit = group.limit and catalog.PASTED[KIND, mechanism].meaning
    if not group.on_numbers:
        kind, mechanism, title = (
            "not_shape",
            "guard_on_object",
            f"no sign of a symbolic-shape problem: {title}",
        )
    entry = catalog.PASTED[kind, mechanism]
    return compose(
        kind,
        mechanism,
        title,
        parts,
        _changed_parameter(group.parameter),
        past_limit,
        None if group.on_numbers else (entry.meaning, Inference("a later guard on sizes may fail too")),
        entry.suggestions,
        Step(place(group.function), "the function that was compiled") if group.function else None,
        severity="note" if mismatch and _turns_dynamic(group, mismatch) else "warning",
        subject=subject,
    )


def _turns_dynamic(group: Recompiles, mismatch: reasons.Mismatch) -> bool:
    """Whether it is the one recompile by which torch makes a size dynamic."""
    is_first = group.graph == 0 and len(group.logged) == 1 and not (group.limit or group.parameter)
    return is_first and mismatch.what == "size" and mismatch.expected > 1


def _changed_layout(group: Recompiles, mismatch: reasons.Mismatch) -> Iterator[Part]:
    tensor = spoken(mismatch.tensor)
    if mismatch.what != "size":
        yield Rewrite("contiguous", None, tensor)
    elif mismatch.tensor == group.parameter:
        return
    elif mismatch.expected <= 1:
        yield "a size of 0 or 1 is always compiled as a constant"
    elif len(group.logged) > 1 or group.limit:
        yield "probably: a line specializes this size to a constant (a specialization), unless dynamic=False is set"
        yield Inference("a log cannot tell a specialization from dynamic=False")
    elif _turns_dynamic(group, mismatch):
        yield "by default torch compiles for fixed sizes first, and again when one changes"
        yield Declaration("mark_dynamic", tensor, mismatch.dimension, when="to save that compile")


def _changed_parameter(parameter: str) -> Iterator[Part]:
    if parameter:
        yield f"{spoken(parameter)} has another size than in a cached graph, and a parameter's sizes are static"
        yield Setting(settings.STATIC_PARAMETERS, "False")


def _failed_condition(condition: Condition) -> Iterator[Part]:
    if condition.remark == "zero_one":
        both = "; the upper bound comes from other code" if condition.guard.count("<=") > 1 else ""
        yield f"torch takes a dynamic size to be at least 2{both}"
        # The line in this guard's comment is only the first use of the size.
        return
    if condition.remark == "duck_sizing":
        yield "the two sizes were equal when compiled, so torch gave them one symbol"
        yield Setting("torch.fx.experimental._config.use_duck_shape", "False")
    elif condition.remark == "int_attribute":
        yield "an int attribute of a module is compiled as a constant"
        yield (
            Advice("keep it in a tensor"),
            Setting("torch._dynamo.config.allow_unspec_int_on_nn_module", "True"),
        )
    elif (compared := reasons.comparison_in(condition.guard)) and _is_plain_number(compared):
        yield f"{spoken(compared.source)} was compiled as the constant {compared.literal}, and now has another value"
        yield Advice("keep it in a tensor", when="if it takes many values and decides no size")
    if condition.frame and condition.of_branch:
        yield Cause(place(condition.frame), "each outcome of this branch needs its own graph")
    elif condition.frame:
        yield Step(place(condition.frame), "torch attributes the guard to this line")


def _is_plain_number(compared: reasons.Comparison) -> bool:
    """As opposed to a size, a stride or other arithmetic."""
    return compared.is_number and "(" not in compared.source
