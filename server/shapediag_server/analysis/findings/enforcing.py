"""Where a graph's checks were lost, and how to get them back."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Part, Step
from shapediag_server.analysis.findings.suggestions import Advice, Option, Suggestion
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.runners import AOTI, FILTER, MODULE, ONNX, Runner
from shapediag_server.analysis.model.shape_envs import within
from shapediag_server.analysis.model.unenforced import Breach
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


def dropping(runner: Runner) -> Part:
    return Step(runner.place, _DROPS[runner.kind]), parts.fact(runner.compile.trace, runner.id)


def remedies(breach: Breach, needed: str) -> Iterator[Suggestion]:
    if breach.runner.kind == FILTER:
        yield KEEP_GUARDS
        return
    if breach.runner.kind in (AOTI, MODULE) and breach.guard not in breach.runner.own_guards:
        yield from _making_it_raise(breach)
    yield Advice(f"check {needed} yourself before each call")


def _making_it_raise(breach: Breach) -> Iterator[Suggestion]:
    compiled, env, condition = breach.compile, breach.compile.env, breach.compile.env.condition(breach.guard)
    when, is_pin = "to make such a call raise", not env.resolve(condition).symbols
    symbol = min(condition.symbols)
    if condition.op in ("Eq", "Ne") and not is_pin and breach.runner.fact.keeps_asserts:
        call = places.call_place(compiled.trace, compiled.id)
        yield Option(
            "torch.export.export", "prefer_deferred_runtime_asserts_over_guards", "True", call, when=when
        )
    elif (
        breach.runner.kind == AOTI
        and not _is_within(symbol, env.bounds(symbol, compiled.end_event), breach)
        and not _narrowed_later(breach)
    ):
        yield Advice("run the package with AOTI_RUNTIME_CHECK_INPUTS=1", when=when)


def _is_within(symbol: str, limits: tuple[int | None, int | None], breach: Breach) -> bool:
    return all(passes(each, breach.call) for each in within(symbol, *limits))


def _narrowed_later(breach: Breach) -> bool:
    """Those checks include the bounds that Inductor chose for itself, and would then refuse good sizes."""
    env, ends = breach.compile.env, (breach.compile.end_event, breach.runner.id)
    return any(len({env.bounds(name, end) for end in ends}) > 1 for name in env.hints)
