"""sympy at work: simplifications with their times.

A compile takes thousands of these steps, and torch has emptied the processor's caches before each. So the cost is
in how many functions and objects a step touches, and its event is made later, with others.
"""

from __future__ import annotations

from collections.abc import Callable
from threading import get_ident
from time import perf_counter_ns
from typing import Any

from shapediag_server.probe.hooks.registry import env_method, observes
from shapediag_server.probe.locating.locator import Place
from shapediag_server.probe.session import Session
from shapediag_server.probe.state import EnvState, Step

# A step this slow gets its own event even when it is a repeat, whose time would go to the line that took it first.
_SLOW_NS = 2_000_000
# Inside a step on one expression, whose line is its own anyway, it must be this slow.
_SLOW_INSIDE_NS = 20_000_000


def beginning(name: str) -> Callable[[Session, tuple[Any, ...], dict[str, Any]], Step | None]:
    """Starts the clock on a step, unless it is about a constant. A step about no one expression is given None."""

    def begin(session: Session, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Step | None:
        expr = args[1] if len(args) > 1 else kwargs.get("expr", kwargs.get("orig_expr"))
        if getattr(expr, "is_Atom", expr is not None) and not (
            name == "decide" and getattr(expr, "is_Symbol", False)
        ):
            return None
        thread = session.threads.get(get_ident()) or session.thread()
        if name == "evaluate_static" and thread.steps and thread.steps[-1].expr is not None:
            # It is how that step does its work, and on the same line.
            return None
        step = Step(name, thread, args[0], expr, perf_counter_ns(), session.recorder_ns)
        thread.steps.append(step)
        return step

    return begin


def end(session: Session, step: Step, result: Any) -> None:
    """Every nanosecond of a step lands in exactly one event or repeat count."""
    now, thread, expr = perf_counter_ns(), step.thread, step.expr
    elapsed = max(now - step.started_ns - (session.recorder_ns - step.own_ns), 0)
    steps = thread.steps
    while steps and steps.pop() is not step:
        pass
    parent = steps[-1] if steps else None
    self_ns = max(elapsed - step.inner_ns, 0)
    after = result if expr is not None else None
    telling = parent is None or (
        after is not expr and after is not None and step.name == "simplify" and after != expr
    )
    is_told, is_slow = (
        False,
        self_ns >= (_SLOW_NS if parent is None or parent.expr is None else _SLOW_INSIDE_NS),
    )
    if telling or is_slow:
        state, key = session.env(step.shape_env), (step.name, expr, after)
        earlier = state.seen.get(key) if telling else None
        if earlier is None or is_slow:
            place = session.locator.place(thread)
            compiled = thread.scopes[-1].id if thread.scopes else state.compile
            cause = step.cause or (thread.cause() if steps else 0)
            situation = compiled, state, cause, now - session.started_ns
            event = session.log.add_event_later(_event, (session, place, situation, key, elapsed, self_ns))
            if telling and earlier is None:
                state.seen[key] = event
            step.simplifications += (event,)
            is_told = True
        elif parent is None:
            totals = session.repeats.setdefault(earlier, [0, 0])
            totals[0] += 1
            totals[1] += self_ns
    if parent is not None:
        parent.inner_ns += elapsed if is_told else step.inner_ns
        parent.simplifications += step.simplifications


def _event(
    session: Session,
    place: Place,
    situation: tuple[int, EnvState, int, int],
    key: tuple[str, Any, Any],
    elapsed: int,
    self_ns: int,
) -> dict[str, Any]:
    (compiled, state, cause, time_ns), (name, before, after) = situation, key
    (phase, stack, operator), encode = place, session.encoder.expr
    return {
        "phase": phase,
        "stack": stack or state.guard_stacks.get(before, 0),
        "operator": operator,
        "compile": compiled,
        "environment": state.id,
        "cause": cause,
        "time_ns": time_ns,
        "simplification": {
            "step": name,
            "before": encode(before),
            "after": encode(after),
            "elapsed_ns": elapsed,
            "self_ns": self_ns,
        },
    }


for _method, _name in {
    "_evaluate_expr": "decide",
    "guard_or_defer_runtime_assert": "decide",
    "_maybe_evaluate_static": "evaluate_static",
    "simplify": "simplify",
}.items():
    observes(env_method(_method), then=end)(beginning(_name))
