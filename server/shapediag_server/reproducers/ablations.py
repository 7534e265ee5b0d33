"""Whose fault it is: the script in eager mode, with each backend and with static sizes."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from shapediag_proto.v1 import repro_pb2 as out
from shapediag_proto.v1 import reproducing_pb2 as pb
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.findings.pipeline import torch_bugs
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.wording.phrases import counted, listed
from shapediag_server.reproducers.passes import compile_calls, set_backend
from shapediag_server.reproducers.scripts import Script, dotted, slots
from shapediag_server.reproducers.symptoms import Symptom
from shapediag_server.reproducers.trials import Order, Trials
from shapediag_server.torchtext import errors

EAGER, STATIC = "eager mode", "static sizes"
_NEED_DYNAMIC_SIZES = ("recompile", "specialization", "constraint_violation", "unenforced_guard")
# Eager mode switches off only torch.compile and the exporters.
_OTHER_TRACERS = re.compile(r"\b(make_fx|compile_fx|aot_\w+|aoti_\w+|symbolic_trace|jit\.\w+)\(")
_STAGES = {"eager": "Dynamo", "aot_eager": "AOTAutograd", "inductor": "Inductor"}


def ablations(script: Script, trials: Trials) -> Iterator[out.Ablation]:
    eager = trials.run(script, Order.EAGER)
    if eager.status != "ok" and _OTHER_TRACERS.search(script.text):
        yield out.Ablation(
            way=EAGER, outcome="unknown", detail="not tried, since it traces or compiles by itself"
        )
    else:
        yield ablation(EAGER, eager, is_same=False)
    for way, other in _variants(script, trials.symptom):
        if other.text == script.text:
            yield out.Ablation(way=way, outcome="same")
        else:
            outcome = trials.run(other, Order.RECORDED)
            is_same = (
                trials.symptom.ends_alike(outcome)
                if trials.symptom.raised
                else trials.is_shown(other, outcome)
            )
            yield ablation(way, outcome, is_same)


def ablation(way: str, outcome: pb.ScriptOutcome, is_same: bool) -> out.Ablation:
    if is_same or outcome.status == "ok":
        return out.Ablation(way=way, outcome="same" if is_same else "passes")
    return out.Ablation(
        way=way, outcome="unknown" if outcome.status == "timeout" else "other", detail=ending(outcome)
    )


def ending(outcome: pb.ScriptOutcome) -> str:
    if outcome.status == "raised":
        return f"raises {errors.headline(outcome.type, outcome.message).partition(' For more information')[0][:160]}"
    if outcome.status == "ok":
        return (
            f"makes {counted(outcome.compiles - 1, 'recompile')}"
            if outcome.compiles > 1
            else "runs to its end"
        )
    return "takes too long" if outcome.status == "timeout" else f"crashes ({outcome.type or outcome.message})"


def _variants(script: Script, symptom: Symptom) -> Iterator[tuple[str, Script]]:
    for backend in _STAGES if compile_calls(script.tree()) else ():
        for call in compile_calls(tree := script.tree()):
            if backend != "inductor" or any(each.arg == "backend" for each in call.keywords):
                set_backend(call, backend)
        yield f'backend="{backend}"', Script.of(tree)
    # Static sizes recompile, and refuse other calls, by design.
    if symptom.raised and symptom.kind not in _NEED_DYNAMIC_SIZES and ".module()" not in script.text:
        static = _with_static_sizes(script)
        yield from [(STATIC, static)] if static.text != script.text else ()


def _with_static_sizes(script: Script) -> Script:
    for call in compile_calls(tree := script.tree()):
        call.keywords = [each for each in call.keywords if each.arg != "dynamic"]
        call.keywords.append(ast.keyword("dynamic", ast.Constant(False)))
    for slot in slots(tree):
        node = slot.node
        if (isinstance(node, ast.Expr) and "mark_" in dotted(getattr(node.value, "func", node))) or (
            isinstance(node, ast.keyword) and node.arg in ("dynamic_shapes", "dynamic_axes")
        ):
            slot.replace()
        elif isinstance(node, ast.keyword) and node.arg == "tracing_mode":
            node.value = ast.Constant("fake")
    return Script.of(tree)


def conclude(answer: out.Reproducer, finding: Diagnosis, failure: Failure | None) -> None:
    """The `finding` and its `failure` are the program's."""
    ways = {each.way: each.outcome for each in answer.ablations}
    if ways.get(EAGER) == "other":
        answer.fault, answer.conclusion = "program", "the program's own: eager mode fails too"
        return
    if ways.get(EAGER) != "passes":
        answer.fault, answer.conclusion = "undecided", "not known, since eager mode could not be tried"
        return
    backends = [ways.get(f'backend="{each}"') for each in _STAGES]
    facts = [
        f"it begins in {stage}"
        for stage, outcome in zip(_STAGES.values(), backends, strict=True)
        if outcome == "same"
    ][:1]
    if set(backends) == {"same"}:
        facts = ["every backend shows it"]
    elif set(backends) == {"passes"}:
        facts = ["none of torch's own backends shows it"]
    facts += {"passes": ["it needs dynamic sizes"], "same": ["static sizes show it too"]}.get(
        ways.get(STATIC, ""), []
    )
    if others := [way for way, outcome in ways.items() if way.startswith("torch ") and outcome == "passes"]:
        facts.append(f"{listed(others)} does not have it")
    if finding.is_torchs_bug or (failure and torch_bugs.fails_inside_torch(failure, finding)):
        answer.fault, whose = (
            "torch",
            "probably torch's: eager mode accepts the code, and torch goes wrong inside itself",
        )
    elif finding.mechanism == "fake_kernel" or (failure and torch_bugs.is_in_kernel_or_backend(failure)):
        answer.fault, whose = (
            "undecided",
            "look at your own backend or fake kernel first: the failure comes through it",
        )
    else:
        answer.fault, whose = "undecided", "eager mode accepts the code, and nothing points to a bug in torch"
    answer.conclusion = "; ".join([whose, *facts])
