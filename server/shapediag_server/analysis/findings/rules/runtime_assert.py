"""runtime_assert: a deferred assertion failed at run time."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Inference, Part, Step, compose
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import (
    Advice,
    Declaration,
    Example,
    Inquiry,
    OtherInputs,
    Rewrite,
)
from shapediag_server.analysis.model import origins, places
from shapediag_server.analysis.model.compiles import Compile
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.errors.runtime_asserts import (
    RuntimeAssert,
    asserted_by,
    failed_runtime_assert,
    input_values,
)
from shapediag_server.analysis.model.export.examples import (
    constant_examples,
    export_call,
    repeated_examples,
    static_sizes,
)
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.symbolic import show
from shapediag_server.torchtext import errors, frames, sources

KIND = "runtime_assert"


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in program.failures:
        if assertion := failed_runtime_assert(failure):
            yield _broken(failure, assertion)
        elif failure.in_compile and _is_users_check(failure):
            yield _false_while_tracing(failure)
        elif (found := next(_outside_example(program, failure), None)) or (
            found := _undeclared(program, failure)
        ):
            yield found
        elif (asserted := asserted_by(failure)) is not None and errors.is_input_guard(failure.root.message):
            yield compose(
                KIND,
                "loaded_program",
                f"the exported program accepts only {show(asserted, sources.spell)}",
                parts.explaining(failure),
                Cause(failure.call, "this call breaks it"),
                "its export is not in this trace, so the line that set this limit is unknown",
                Advice("export it again for these sizes, or pass sizes that it accepts"),
                Inquiry("`shapediag sizes PROGRAM.pt2` lists all that it accepts"),
            )
        elif not failure.in_compile and failure.says(KIND):
            yield compose(
                KIND,
                "unrecorded",
                "an assertion in a compiled graph failed",
                parts.explaining(failure),
                Step(failure.call, failure.headline),
                "no recorded check matches this assertion, so the line that added it is unknown",
            )


def _outside_example(program: Program, failure: Failure) -> Iterator[Diagnosis]:
    """An exported program refused a call for what it took from its example. The newest export comes first."""
    if (asserted := asserted_by(failure)) is None:
        return
    limits: list[tuple[Compile, set[str], str, Part]] = []
    for size in constant_examples(program):
        note = f"{size.size} is {size.value} here, and torch treats sizes 0 and 1 as constants"
        limits.append(
            (size.compile, {size.size}, note, Example(f"{size.size} >= 2", export_call(size.compile)))
        )
    for pair in repeated_examples(program):
        note = f"the example has one tensor for {pair.first} and {pair.later}, so the program reads one for the other"
        remedy = Advice(f"give {pair.later} its own example, as with .clone()")
        limits.append((pair.compile, {pair.first, pair.later}, note, remedy))
    for compiled, about, note, help_ in reversed(limits):
        env = compiled.env
        sizes = {env.spell(each) for each in asserted.symbols}
        if compiled.trace is failure.trace and about in (
            sizes,
            {each.rpartition(".shape[")[0] for each in sizes},
        ):
            yield compose(
                KIND,
                "export_example",
                f"the exported program accepts only {show(asserted, env.spell)}",
                parts.explaining(failure, compiled.id),
                Cause(export_call(compiled), note),
                Step(failure.call, "this call breaks it"),
                help_,
            )


def _undeclared(program: Program, failure: Failure) -> Diagnosis | None:
    """An exported program refused another value for a size that nothing declared dynamic."""
    asserted = asserted_by(failure)
    if asserted is None or len(asserted.symbols) != 1 or not errors.is_input_guard(failure.root.message):
        return None
    (source,) = asserted.symbols
    for compiled in (each for each in reversed(program.exported) if each.trace is failure.trace):
        env, call, name = compiled.env, export_call(compiled), compiled.env.spell(source)
        static: list[tuple[str, int | None, Expr]] = [
            each for each in static_sizes(compiled) if f"{each.tensor}.shape[{each.dimension}]" == name
        ]
        is_int = ".shape[" not in name and name not in (env.spell(each) for each in compiled.symbol_of)
        static += [(name, None, each) for each in asserted.args if is_int and not each.symbols]
        for argument, dimension, value in static:
            if asserted.op == "Eq" and value in asserted.args:
                note = f"no dynamic_shapes makes {name} dynamic here, so it stays the example's {show(value)}"
                return compose(
                    KIND,
                    "undeclared",
                    f"the exported program accepts only {show(asserted, env.spell)}",
                    parts.explaining(failure, compiled.id),
                    Cause(call, note),
                    Inference("an export's static ints are not recorded") if is_int else None,
                    Step(failure.call, "this call breaks it"),
                    Declaration("Dim.DYNAMIC", argument, dimension, call),
                )
    return None


def _broken(failure: Failure, assertion: RuntimeAssert) -> Diagnosis:
    env, symbols = assertion.env, assertion.condition.symbols
    real = input_values(env) if failure.in_compile else failure.real_values(env)
    values = listed(f"{names.symbol(env, name)} is {real[name]}" for name in sorted(symbols & real.keys()))
    mechanism, title, told = _asserter(failure, assertion)
    return compose(
        KIND,
        mechanism,
        title,
        parts.explaining(failure, env.compile),
        parts.born(env, symbols),
        told,
        Step(failure.call, f"in this call {values}" if values else "this call breaks it"),
    )


def _asserter(failure: Failure, assertion: RuntimeAssert) -> tuple[str, str, Part]:
    """A mechanism, a title, and the cause with its remedy."""
    env, trace, event = assertion.env, failure.trace, failure.trace.event(assertion.event)
    text, asker = names.text(env, assertion.condition), names.asker(trace, event)
    operator, place = origins.asking_operator(trace, event), places.event_place(trace, event)

    def blame(note: str) -> Part:
        return parts.blame_event(
            trace, assertion.event, note, *failure.stacks, trace.compile(env.compile).caller
        )

    if event.HasField("symbol"):
        declared = places.innermost(trace, event.symbol.declaration.stack) or env.birthplace(
            event.symbol.name
        )
        remedy = Advice("widen the declared range and export again, or pass sizes within it")
        return (
            "declared_range",
            f"the exported program accepts only {text}",
            (Cause(declared, f"declares {text}"), remedy),
        )
    if not operator and origins.in_cond_branch(trace, event):
        told: Part = (
            blame(f"states {text}, which torch then asserts whichever branch runs"),
            "this is a known limit of torch: both branches share one ShapeEnv, so a check escapes its branch",
            Rewrite("no_check", place, cost="if the branch needs the fact, clamp or pad instead"),
        )
        return "cond_leak", f"{text} was checked inside a torch.cond branch, and fires outside it", told
    if event.HasField("guard") and not event.guard.runtime_assert:
        remedy = Advice(
            "an exported program cannot recompile: make this line work for every size, or export once per case"
        )
        return (
            "export_guard",
            f"the exported program accepts only {text}",
            (blame(f"{asker} made export assume {text}"), remedy),
        )
    if operator:
        told = (
            blame(f"{asker} cannot know the sizes, so it asserts {text}"),
            _for_assumption(assertion, operator, text),
        )
        return "operator_assumption", f"{operator} assumed {text}, which is false at run time", told
    told = (
        blame(f"asserts {text}"),
        Advice("remove or weaken this check, and handle both cases", when="if such inputs are valid"),
        OtherInputs("pass inputs that satisfy it"),
    )
    return "check", f"{text} was asserted, and is false at run time", told


def _for_assumption(assertion: RuntimeAssert, operator: str, text: str) -> Part:
    trace, condition = assertion.env.trace, assertion.condition
    two_sizes = condition.op == "Eq" and all(side.op not in ("Mod", "PythonMod") for side in condition.args)
    asking = places.calls(trace, trace.event(assertion.event).torch_stack)
    if two_sizes and operator not in ("view", "reshape") and frames.broadcasts(asking):
        return (
            "for a size that depends on data torch assumes no broadcasting, though eager broadcasts a size of 1",
            Advice(
                "make that static: x.sum(0, keepdim=True) or x.reshape(1, ...)",
                when="if one side is meant to have size 1",
            ),
        )
    return Advice(
        f"make {text} hold for every input, by padding or clamping, or handle the other case outside"
    )


def _is_users_check(failure: Failure) -> bool:
    raised_by_check = any(each.function == frames.CHECK for each in failure.calls[:1])
    return (
        raised_by_check
        and not failure.operator_name
        and not any(map(frames.is_shape_rule, failure.calls[2:3]))
    )


def _false_while_tracing(failure: Failure) -> Diagnosis:
    """The user's own torch._check, which torch could already see to be false."""
    env, condition = failure.env, failure.checked
    text = names.text(env, condition) if condition is not None and condition.symbols else "this check"
    return compose(
        KIND,
        "false_check",
        f"{text} is false for the inputs being traced",
        parts.explaining(failure),
        parts.born(env, condition.symbols if condition is not None else ()),
        parts.blame_surfacing(failure, failure.headline),
        OtherInputs("pass inputs that satisfy the check"),
        Advice("remove the check"),
    )
