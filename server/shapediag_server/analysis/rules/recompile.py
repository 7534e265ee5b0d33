"""recompile: any other failed guard, grouped by root cause."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import report_pb2 as out
from shapediag_server.analysis import names, origins, places
from shapediag_server.analysis.drafts import Draft
from shapediag_server.analysis.graphs import Condition
from shapediag_server.analysis.heuristics import heuristic_of
from shapediag_server.analysis.misses import Check, Miss, is_pin, misses
from shapediag_server.analysis.rules.pin_advice import mechanism_of
from shapediag_server.symbolic import clip
from shapediag_server.symbolic.parsing import CONDITIONS

_NUMBER_GUARD = re.compile(r"^(\S+) == -?\d+([.e][-\de]+)?$")


class _Case(NamedTuple):
    miss: Miss
    conditions: list[Condition]
    checks: list[Check]


def _became_symbolic(miss: Miss, source: str) -> bool:
    spelled = names.spell(source)
    return any(names.spell(each) == spelled for each in miss.new.symbol_of)


def _cause_of(miss: Miss, condition: Condition) -> tuple[str, object]:
    """The mechanism, and what tells this cause from others of the same mechanism."""
    origin, source = condition.origin, condition.source
    if origin == "static":
        if source in miss.new.zero_or_one:
            return "zero_one", _role(miss, source)
        return ("automatic_dynamic", "") if _became_symbolic(miss, source) else ("static_size", "")
    if origin == "zero_one":
        return "zero_one", _role(miss, source or min(condition.expr.symbols, default=""))
    if origin in ("duck_sizing", "layout"):
        return ("duck_sizing" if origin == "duck_sizing" else "strides"), ""
    mechanism = {"user": "branch", "operator": "operator", "backend": "backend"}.get(
        origin, "other_size_guard"
    )
    return mechanism, places.line_key(condition.place)


def _role(miss: Miss, source: str) -> object:
    """Sizes that are 1 together, such as the batch of every input, are one cause."""
    dimension = names.dimension_of(source)
    return dimension[1] if dimension else source


def _other_cause(miss: Miss, check: Check) -> tuple[str, object]:
    if (number := _NUMBER_GUARD.match(check.text)) and not check.text.startswith("len("):
        if _became_symbolic(miss, number[1]):
            return "automatic_dynamic", ""
        if not number[2]:
            held = "." in number[1] or number[1].startswith("G[")
            return ("int_attribute" if held else "int_argument"), re.sub(r"\d+", "", names.spell(number[1]))
    return "other_guard", re.sub(r"\d+", "", _subject(names.spell(check.text)))


def _subject(guard: str) -> str:
    """The value that a guard is about, so that a flag and its opposite are one cause."""
    found = re.search(r"(?:[A-Za-z]\w*)(?:\.\w+|\[[^\]]*\])+|'(\w+)'", guard.removeprefix("not "))
    return found[0] if found else guard.removeprefix("not ").partition(" ")[0]


def _causes(miss: Miss) -> dict[tuple[str, object], _Case]:
    cases: dict[tuple[str, object], _Case] = defaultdict(lambda: _Case(miss, [], []))
    for condition in miss.roots:
        if not is_pin(condition):
            cases[_cause_of(miss, condition)].conditions.append(condition)
    for check in miss.checks:
        cases[_other_cause(miss, check)].checks.append(check)
    if not _was_compiled(miss) and len(cases) + any(map(is_pin, miss.roots)) > 1:
        # Nothing was compiled, so whether torch would have made this size dynamic is not known.
        cases.pop(("static_size", ""), None)
    return cases


def _was_compiled(miss: Miss) -> bool:
    return miss.new.end.outcome in ("ok", "unfinished")


def findings(trace: Trace, failed_compile: int) -> list[out.Finding]:
    groups: dict[tuple[str, object, object], list[_Case]] = defaultdict(list)
    for miss in misses(trace).values():
        for (mechanism, detail), case in _causes(miss).items() if miss.new.id != failed_compile else ():
            groups[mechanism, detail, miss.new.code].append(case)
    drafts: list[tuple[str, set[int], Draft]] = []
    for (mechanism, _, _), cases in sorted(groups.items(), key=lambda group: -len(group[1])):
        compiles = {case.miss.new.id for case in cases}
        # What only ever failed together with another cause of its sort is part of that cause.
        wider = [draft for other, theirs, draft in drafts if other == mechanism and compiles <= theirs]
        if wider:
            wider[0].note(f"{names.listed(_failed(cases[0]), 1)} failed too")
            continue
        draft = Draft(trace, "recompile", mechanism=mechanism)
        _WRITERS.get(mechanism, _guard)(draft, cases)
        charge(draft, [case.miss for case in cases], with_values=False)
        drafts.append((mechanism, compiles, draft))
    return [
        draft.finish("note" if mechanism == "automatic_dynamic" else "warning")
        for mechanism, _, draft in drafts
    ]


def _failed(case: _Case) -> list[str]:
    spell = case.miss.cached.env.spell
    return [each.readable(60) for each in case.conditions] + [
        clip(spell(each.text), 80) for each in case.checks
    ]


def charge(draft: Draft, caused: list[Miss], *, with_values: bool = True) -> None:
    """Put recompiles down to a finding: their number, their time, and the limit if they reached it."""
    compiled = [miss.new for miss in caused if _was_compiled(miss)]
    if with_values and caused:
        pinned = next(each for each in caused[0].roots if is_pin(each))
        draft.step(_call(caused[0]), f"recompiles when {caused[0].describe(pinned)}")
    draft.concerns(*(miss.new.id for miss in caused))
    nanoseconds = sum(each.end.elapsed_ns for each in compiled)
    draft.lost(nanoseconds)
    if compiled:
        labels = names.listed([each.row.label for each in compiled])
        draft.note(f"{names.counted(len(compiled), 'recompile')} ({labels}) took {nanoseconds / 1e9:.1f} s")
    if any(miss.new.end.outcome == "limit" for miss in caused):
        draft.note(
            f"{caused[-1].new.function} then hit the recompile limit, and is not compiled for new inputs any more"
        )


def _call(miss: Miss) -> out.Place | None:
    return places.call_place(miss.new.trace, miss.new.id)


def _sizes(cases: list[_Case]) -> list[str]:
    sources = [
        (case.miss, each.source or min(each.expr.symbols, default=""))
        for case in cases
        for each in case.conditions
    ]
    return list(dict.fromkeys(miss.cached.env.spell(source) for miss, source in sources))


def _mark(function: str, miss: Miss, condition: Condition) -> str:
    dimension = names.dimension_of(condition.source or min(condition.expr.symbols, default=""))
    arguments = f"{miss.cached.env.spell(dimension[0])}, {dimension[1]}" if dimension else "tensor, dimension"
    return f"torch._dynamo.{function}({arguments})"


def _automatic(draft: Draft, cases: list[_Case]) -> None:
    miss, conditions, _ = cases[0]
    changed = _sizes(cases) + [
        miss.cached.env.spell(each.text.split()[0]) for case in cases for each in case.checks
    ]
    draft.retitle(f"{miss.new.function} recompiled to make {names.listed(changed, 2)} dynamic")
    draft.cause(
        _call(miss), f"here {miss.describe(conditions[0])}" if conditions else f"{changed[0]} changes here"
    )
    draft.note("torch compiles for the first sizes that it sees, and makes a size dynamic when it changes")
    if conditions:
        draft.help(
            f"to save that compile, call {_mark('mark_dynamic', miss, conditions[0])} before the first call"
        )


def _static(draft: Draft, cases: list[_Case]) -> None:
    miss, conditions, _ = cases[0]
    function, sizes = miss.new.function, names.listed(_sizes(cases), 2)
    if _was_compiled(miss):
        draft.retitle(f"{function} recompiles for each value of {sizes}, which stays static")
    else:
        draft.retitle(f"{function} has no graph for this value of {sizes}, which was compiled as static")
    draft.cause(
        _call(miss),
        f"here {miss.describe(conditions[0])}, and the cached graph needs {conditions[0].readable()}",
    )
    draft.help(
        f"call {_mark('mark_dynamic', miss, conditions[0])} first, and drop any dynamic=False or mark_static"
    )


def _zero_one(draft: Draft, cases: list[_Case]) -> None:
    miss, conditions, _ = cases[0]
    condition, sizes = conditions[0], _sizes(cases)[0]
    source = condition.source or min(condition.expr.symbols, default="")
    small_now = miss.values.get(source) in (0, 1)
    small = miss.values[source] if small_now else miss.cached.recorded_values.get(source, 1)
    draft.retitle(f"{miss.new.function} needs a separate graph when {sizes} is {small}")
    if small_now:
        draft.cause(
            _call(miss), f"here {miss.describe(condition)}; torch takes a dynamic size to be at least 2"
        )
    else:
        first = places.call_place(miss.cached.trace, miss.cached.id)
        draft.cause(
            first, f"here {miss.cached.env.spell(source)} was {small}, which torch treats as a constant"
        )
        draft.step(_call(miss), f"later {miss.describe(condition)}")
    draft.help(
        f"call {_mark('decorators.mark_unbacked', miss, condition)} before each call, or pad to 2;"
        " a branch on an unbacked size is an error"
    )


def _duck(draft: Draft, cases: list[_Case]) -> None:
    miss, conditions, _ = cases[0]
    condition, cached = conditions[0], miss.cached
    sizes = names.listed([cached.env.spell(name) for name in sorted(condition.expr.symbols)])
    draft.retitle(f"{miss.new.function} recompiled because {sizes} were equal in its first call")
    value = cached.recorded_values.get(condition.source)
    draft.cause(condition.place, f"both are {value} here, so torch gives them one symbol (duck sizing)")
    draft.step(_call(miss), f"here {miss.describe(condition)}")
    draft.help(
        "make the first call with sizes that differ, or set torch.fx.experimental._config.use_duck_shape = False"
    )


def _strides(draft: Draft, cases: list[_Case]) -> None:
    miss, conditions, _ = cases[0]
    condition = conditions[0]
    tensor = miss.cached.env.spell(
        re.sub(r"\.(?:stride\(\)\[\d+\]|storage_offset\(\))$", "", condition.source)
    )
    draft.retitle(f"{miss.new.function} recompiled because {tensor} has another memory layout")
    draft.cause(
        _call(miss), f"here {miss.describe(condition)}, and the cached graph needs {condition.readable()}"
    )
    draft.step(condition.place, "the cached graph was compiled for this call's layout")
    draft.help(f"pass {tensor}.contiguous(), or one memory format throughout; it costs a copy")


def _guard(draft: Draft, cases: list[_Case]) -> None:
    """A guard that a line of the compiled code, an operator or the backend added."""
    miss, conditions, _ = cases[0]
    condition, trace = conditions[0], miss.cached.trace
    event, text, origin = trace.event(condition.event), condition.readable(), condition.origin
    heuristic = heuristic_of(condition)
    fixed = event.HasField("guard") and trace.expr(event.guard.asked).op not in CONDITIONS
    text = heuristic.threshold if heuristic and heuristic.threshold else text
    because = f" ({heuristic.name})" if heuristic else ""
    draft.retitle(f"{miss.new.function} recompiled because its graph holds only for {text}{because}")
    if origin == "unknown":
        draft.note(
            "the trace does not hold where this guard came from"
            + ("; a warm compile cache hid that" if event.guard.replayed else "")
        )
    else:
        asker = origins.asker(trace, event) if origin != "declaration" else "the declaration"
        verb = (
            "needs a plain number, so it guards on"
            if fixed
            else "guards on"
            if origin == "backend"
            else "takes the case"
        )
        note = f"{asker} {verb} {text}"
        place = condition.place if origin == "declaration" else places.cause_place(trace, event)
        draft.cause(
            place,
            note if place else f"{note}, for a line that the trace does not hold",
            event.stack,
            miss.cached.row.caller,
        )
    draft.step(_call(miss), f"here {miss.describe(condition)}")
    also = [each.readable(60) for each in miss.failed if each is not condition and each.origin != "layout"]
    if also:
        draft.note(f"that call also fails {names.listed(also, 2)}")
    if heuristic:
        draft.note(heuristic.meaning)
        draft.help(heuristic.help)
    elif fixed:
        operator = origins.asking_operator(trace, event)
        draft.help(mechanism_of(trace, condition.event).help.format(name=text, operator=operator))
    elif origin == "user":
        draft.help(
            "each way through a branch gets its own graph: to have one, treat every size alike, as by always padding"
        )
    elif origin == "operator":
        draft.help(
            f"{origins.asker(trace, event)} has a rule for each side of this: stay on one side, or warm up both"
        )
    elif origin == "backend":
        draft.help(
            "this is the backend's choice, and not your code's: warm up with a size on each side of it"
        )


def _integer(draft: Draft, cases: list[_Case]) -> None:
    miss, _, (check, *_) = cases[0]
    source, _, old = check.text.partition(" == ")
    name, trace = miss.cached.env.spell(source), miss.new.trace
    draft.retitle(f"{miss.new.function} recompiles for each value of the int {name}")
    read = places.innermost(trace, check.stack)
    now = f"; it is now {check.now}" if check.now else ""
    draft.cause(
        read or _call(miss),
        f"{name} is compiled in as the constant {old}{now}",
        check.stack,
        miss.new.row.caller,
    )
    if "." in source and not source.startswith("G["):
        draft.note("torch treats an int attribute of a module as a constant, even with dynamic=True")
        draft.help(
            "keep it in a tensor buffer, or set torch._dynamo.config.allow_unspec_int_on_nn_module = True"
        )
    else:
        draft.help("pass it as a tensor, or as an argument of a function compiled with dynamic=True")


def _other(draft: Draft, cases: list[_Case]) -> None:
    miss, _, (check, *_) = cases[0]
    guard, trace = clip(miss.cached.env.spell(check.text), 110), miss.new.trace
    read = places.innermost(trace, check.stack)
    on_sizes = not miss.cached.id or bool(re.search(r"\.shape\[|size mismatch|rank mismatch", guard))
    draft.retitle(
        f"{miss.new.function} recompiled for a guard{'' if on_sizes else ' that is not on sizes'}: {guard}"
    )
    if not miss.cached.id:
        draft.step(_call(miss), "this call failed it")
        draft.note("the cached graph was compiled before recording began, so the guard's origin is unknown")
    elif read is not None and not on_sizes and not guard.startswith("tensor '"):
        draft.cause(read, "reads the value that changed", check.stack)
        draft.step(_call(miss), f"in this call it is {check.now}" if check.now else "it differs in this call")
    else:
        draft.cause(_call(miss), "it differs in this call")
    if on_sizes and "_parameters" in check.text:
        draft.help("parameters are static: set torch._dynamo.config.force_parameter_static_shapes = False")
    draft.help("keep that the same in every call, or accept one graph for each value")


_WRITERS = {
    "automatic_dynamic": _automatic,
    "static_size": _static,
    "zero_one": _zero_one,
    "duck_sizing": _duck,
    "strides": _strides,
    "int_attribute": _integer,
    "int_argument": _integer,
    "other_guard": _other,
}
