"""recompile, for a guard that the ShapeEnv did not make: on an int, a flag, a length, a rank or a weight."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Part, RuledOut, Step
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Advice, Option, Setting
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.recompiles.causes import Recompiles
from shapediag_server.analysis.model.recompiles.guard_failures import Check, Miss, write_behind
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.symbolic import clip
from shapediag_server.torchtext import reasons, settings, sources


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for group in program.recompiles:
        case = group.cases[0]
        if group.mechanism in ("int_attribute", "int_argument"):
            yield _integer(group, case.miss, case.checks[0])
        elif group.mechanism == "other_guard":
            check = case.checks[0]
            is_passed = (check.added or check.removed) and not write_behind(case.miss, check)
            yield (_keys if is_passed else _other)(group, case.miss, check)


def _keys(group: Recompiles, miss: Miss, check: Check) -> Diagnosis:
    compared = reasons.comparison_in(check.text)
    holder = miss.cached.env.spell(compared.source) if compared else ""
    change = " and ".join(
        f"{verb} {listed(keys)}"
        for verb, keys in (("passes", check.added), ("leaves out", check.removed))
        if keys
    )
    return parts.recompile(
        group,
        f"{miss.new.function} recompiled because this call {change}{'' if holder == 'kwargs' else f' in {holder}'}",
        Cause(parts.call_of(miss), change),
        Step(
            places.call_place(miss.cached.trace, miss.cached.id),
            "the cached graph was compiled for this call",
        ),
        Advice("pass the same keys, with values of the same types, in every call"),
        Advice("warm up each form of the call"),
    )


def _integer(group: Recompiles, miss: Miss, check: Check) -> Diagnosis:
    source, _, old = check.text.partition(" == ")
    name, trace = miss.cached.env.spell(source), miss.new.trace
    note = f"{name} is compiled in as the constant {old}" + (check.now and f"; it is now {check.now}")
    told: Part = Advice("pass it as a tensor, or as an argument of a function compiled with dynamic=True")
    if "." in source and not sources.is_global(source):
        told = (
            RuledOut(
                "torch treats an int attribute of a module as a constant, even with dynamic=True", "dynamic"
            ),
            Advice("keep it in a tensor buffer"),
            Setting("torch._dynamo.config.allow_unspec_int_on_nn_module", "True"),
        )
    elif miss.new.setting(settings.AUTOMATIC_DYNAMIC) == "False":
        told = (
            "under dynamic=False, or with automatic_dynamic_shapes off, torch keeps every int a constant",
            Option("torch.compile", "dynamic", "True"),
            Advice("pass the same value in every call, such as the largest"),
        )
    read = places.innermost(trace, check.stack) or parts.call_of(miss)
    title = f"{miss.new.function} recompiles for each value of the int {name}"
    if write := write_behind(miss, check):
        told = parts.at_event(trace, write, "the compiled code itself changes it here"), told
    return parts.recompile(
        group, title, parts.blame(trace, read, note, check.stack, miss.new.row.caller), told
    )


def _other(group: Recompiles, miss: Miss, check: Check) -> Diagnosis:
    trace, call = miss.new.trace, parts.call_of(miss)
    read, on_sizes = (
        places.innermost(trace, check.stack),
        not miss.cached.id or reasons.is_on_sizes(check.text),
    )
    told: Part = Cause(call, "it differs in this call")
    remedy = Advice("keep that the same in every call, or accept one graph for each value")
    if not miss.cached.id:
        unknown = "the cached graph was compiled before recording began, so the guard's origin is unknown"
        told = Step(call, "this call failed it"), unknown
    elif write := write_behind(miss, check):
        name = miss.cached.env.spell(trace.event(write).write.source)
        told = (
            parts.blame_event(trace, write, f"the compiled code itself changes {name}", miss.new.row.caller),
            Step(read, "the graph guards on what it reads here") if read else None,
        )
        once = len(group.cases) == 1 and not reasons.is_on_length(check.text)
        remedy = Advice(
            f"set {name} before the first call" if once else f"change {name} outside the compiled code"
        )
    elif read is not None and not on_sizes and not reasons.is_on_tensor(check.text):
        now = Step(call, f"in this call it is {check.now}" if check.now else "it differs in this call")
        told = parts.blame(trace, read, "reads the value that changed", check.stack), now
    compared = reasons.comparison_in(check.text)
    guard = clip(miss.cached.env.spell(check.text), 110)
    return parts.recompile(
        group,
        f"{miss.new.function} recompiled for a guard{'' if on_sizes else ' that is not on sizes'}: {guard}",
        told,
        Setting(
            "torch._dynamo.config.force_parameter_static_shapes", "False", when="since parameters are static"
        )
        if on_sizes and sources.is_parameter(check.text)
        else None,
        parts.as_tensor(miss.new.env, compared.source)
        if compared and compared.is_float and sources.hyperparameter(compared.source)
        else None,
        remedy,
    )
