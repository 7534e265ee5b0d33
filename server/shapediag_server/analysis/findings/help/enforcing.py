"""Where a graph's checks were lost, and how to get them back."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Part, Step
from shapediag_server.analysis.findings.suggestions import Advice, Option, Suggestion
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.export.runtimes import AOTI, FILTER, MODULE, ONNX, Runtime
from shapediag_server.analysis.model.export.unenforced import UncheckedGuard
from shapediag_server.analysis.model.shape_envs import within
from shapediag_server.symbolic.solving import passes

KEEP_GUARDS = Advice(
    "make the filter keep the guards whose guard_type is SHAPE_ENV or TENSOR_MATCH,"
    " as torch.compiler.keep_portable_guards_unsafe does",
    cost="such a call then recompiles",
)
_DROPS = {
    FILTER: "compiled in this call, with a guard_filter_fn that drops the guard",
    ONNX: "torch.onnx.export keeps no guards and no assertions",
    AOTI: "AOTInductor leaves out the export's input checks",
    MODULE: "module() leaves out the guards: with check_guards=False, with no example inputs, or if a file"
    " on the stack has torchao, executorch, modai or on_device_ai in its path",
}


def dropping(runtime: Runtime) -> Part:
    return Step(runtime.place, _DROPS[runtime.kind]), parts.fact(runtime.compile.trace, runtime.id)


def remedies(unchecked: UncheckedGuard, needed: str) -> Iterator[Suggestion]:
    if unchecked.runtime.kind == FILTER:
        yield KEEP_GUARDS
        return
    if unchecked.runtime.kind in (AOTI, MODULE) and unchecked.guard not in unchecked.runtime.own_guards:
        yield from _making_it_raise(unchecked)
    yield Advice(f"check {needed} yourself before each call")


def _making_it_raise(unchecked: UncheckedGuard) -> Iterator[Suggestion]:
    compiled, env, condition = (
        unchecked.compile,
        unchecked.compile.env,
        unchecked.compile.env.condition(unchecked.guard),
    )
    when, is_specialization = "to make such a call raise", not env.resolve(condition).symbols
    symbol = min(condition.symbols)
    if condition.op in ("Eq", "Ne") and not is_specialization and unchecked.runtime.fact.keeps_asserts:
        call = places.call_place(compiled.trace, compiled.id)
        yield Option(
            "torch.export.export", "prefer_deferred_runtime_asserts_over_guards", "True", call, when=when
        )
    elif (
        unchecked.runtime.kind == AOTI
        and not _is_within(symbol, env.bounds(symbol, compiled.end_event), unchecked)
        and not _narrowed_later(unchecked)
    ):
        yield Advice("run the package with AOTI_RUNTIME_CHECK_INPUTS=1", when=when)


def _is_within(symbol: str, limits: tuple[int | None, int | None], unchecked: UncheckedGuard) -> bool:
    return all(passes(each, unchecked.call) for each in within(symbol, *limits))


def _narrowed_later(unchecked: UncheckedGuard) -> bool:
    """Those checks include the bounds that Inductor chose for itself, and would then refuse good sizes."""
    env, ends = unchecked.compile.env, (unchecked.compile.end_event, unchecked.runtime.id)
    return any(len({env.bounds(name, end) for end in ends}) > 1 for name in env.hints)
