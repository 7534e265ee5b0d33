"""symbolic_unsupported: an operator or a Python construct needs a concrete size."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import catalog, parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Part, Step, compose
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Advice, Option, Rewrite
from shapediag_server.analysis.model import dataflow, places
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.torchtext import errors, frames, operators, paths

KIND = "symbolic_unsupported"
# Python's own errors, as opposed to an operator's.
_REJECTIONS = ("TypeError", "AttributeError", "NotImplementedError", "ValueError")
_NEAREST_FRAMES = 4
_SPECIALIZATIONS = "it specializes the size to the traced value"


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in program.failures:
        rejected = failure.match is None and failure.type in _REJECTIONS
        if failure.says(KIND) or (rejected and errors.names_symbolic_type(failure.headline)):
            symbols = _symbols(failure)
            yield _unsupported(failure, symbols).plus(
                parts.explaining(failure),
                parts.born(failure.env, symbols, 2),
                next(_holders(failure, symbols), None),
                failure.headline,
            )


def _unsupported(failure: Failure, symbols: list[str]) -> Diagnosis:
    sizes = listed((names.symbol(failure.env, name) for name in symbols), 2) or "a symbolic size"
    operator = failure.operator_name or operators.short_name(errors.traced_call(failure.root.message))
    if frames.hashes(failure.calls[:1]) or (failure.match and failure.match.family == "unhashable_size"):
        return compose(
            KIND,
            "hash",
            f"{sizes} is symbolic, and cannot be hashed",
            parts.blame_surfacing(failure, "uses it in a dict key, a set or a cache"),
            Advice(
                "skip the lookup while tracing (torch.compiler.is_compiling() is true then), and compute the value"
            ),
            Advice(f"hash int({sizes})", cost=_SPECIALIZATIONS) if len(symbols) == 1 else None,
        )
    if failure.match and failure.match.family == "branch_strides":
        entry = catalog.PASTED[KIND, failure.match.family]
        cause = parts.blame_surfacing(failure, entry.meaning)
        return compose(KIND, failure.match.family, entry.titles[0], cause, entry.suggestions)
    if inside := [name for file, name in failure.calls[:_NEAREST_FRAMES] if paths.in_inductor(file)]:
        return _inside_inductor(failure, sizes, inside)
    if operator and failure.type not in _REJECTIONS:
        return compose(
            KIND,
            "operator",
            f"{operator} cannot take symbolic sizes here",
            parts.blame_surfacing(failure, f"{operator} asks for concrete sizes"),
            _for_operator(failure, operator),
        )
    return compose(
        KIND,
        "python",
        f"this code needs a plain number, and gets {sizes}",
        parts.blame_surfacing(failure, "needs a plain number"),
        Advice(
            "use what accepts a symbolic size: arithmetic, torch.sym_max, sym_min, sym_float, sym_int, or a tensor"
        ),
        Advice("get a plain number with int(...)", cost=_SPECIALIZATIONS),
    )


def _inside_inductor(failure: Failure, sizes: str, functions: list[str]) -> Diagnosis:
    on_layout = any("stride" in each or "order" in each for each in functions)
    return compose(
        KIND,
        "inside_inductor",
        f"Inductor fails on {'strides that depend' if on_layout else 'a size that depends'} on {sizes}",
        parts.blame_surfacing(failure, "Inductor was working on this result; the line itself is right"),
        Advice("add .contiguous() to this result, before the operator that takes it") if on_layout else None,
        Advice("write this line with other operators"),
        Option("torch.compile", "dynamic", "False", cost="that takes one compile for each size"),
    )


def _symbols(failure: Failure) -> list[str]:
    """The symbols that the failing code was given: the innermost number, or else its tensors' sizes."""
    trace, env = failure.trace, failure.env
    nearest = [each for each in failure.held if each.function == failure.held[0].function]
    candidates = (
        [trace.expr(each.value.scalar) for each in nearest if each.value.scalar],
        [size.expr for size in dataflow.operand_sizes(trace, failure.event.operator)],
        [expr for each in nearest for expr in failure.expressions(each.value)],
    )
    for expressions in candidates:
        if found := {name for expr in expressions for name in env.original(expr).symbols} & env.births.keys():
            return sorted(found, key=env.births.__getitem__)
    return []


def _holders(failure: Failure, symbols: list[str]) -> Iterator[Step]:
    """Where the user's variables were given such a size."""
    for held in failure.held:
        size = failure.trace.expr(held.value.scalar)
        if held.users and held.assigned and not size.symbols.isdisjoint(symbols):
            yield Step(
                places.innermost(failure.trace, held.assigned),
                f"{held.name} is {names.text(failure.env, size)}",
            )


def _for_operator(failure: Failure, operator: str) -> Iterator[Part]:
    trace, event = failure.trace, failure.event
    if kernel := trace.operator(event.operator).fake_kernel:
        yield Step(places.innermost(trace, kernel), f"the fake kernel of {operator}")
        yield Advice(
            "write its fake kernel with symbolic arithmetic only, and declare sizes in its schema as SymInt"
        )
        return
    yield f"this is a gap in torch: that form of {operator} has no shape rule for symbolic sizes"
    if operators.writes_to_out(event.torch_operator):
        yield Rewrite("no_out", failure.surfaced, operator)
    elif frames.in_vmap(places.calls(trace, event.stack)):
        yield Advice(
            f"write {operator} with simpler operators, such as broadcasting and reshape", when="under vmap"
        )
    else:
        yield Advice(f"write this with other operators than {operator}")
    if trace.compile(event.compile).entry == "compile":
        yield Option("torch.compile", "dynamic", "False", cost="that takes one compile for each size")
