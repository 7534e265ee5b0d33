"""Other declarations for a size that is declared already."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.suggestions import Declaration
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.shape_envs import Environment
from shapediag_server.symbolic.proofs import progression
from shapediag_server.torchtext import sources


def relaxed(env: Environment, symbol: str, when: str = "") -> Declaration:
    """The declaration that accepts whatever tracing finds."""
    fact = env.symbol(symbol)
    by_mark = not fact.declaration.how.startswith("Dim") and sources.dimension_of(fact.source)
    place = places.innermost(env.trace, fact.declaration.stack) or env.birthplace(symbol)
    return parts.declaration(env, fact.source, "maybe_mark_dynamic" if by_mark else "Dim.AUTO", place, when)


def exact_declaration(
    env: Environment, symbol: str, conditions: Sequence[Expr], when: str
) -> Declaration | None:
    """The one that says just what the conditions do, if they are proved to leave evenly spaced sizes."""
    if symbol in env.specs:
        return None
    if (sizes := progression(symbol, conditions)) is None or sizes.first == sizes.last:
        return None
    found, step = relaxed(env, symbol, when), sizes.step
    found = replace(found, min=sizes.first // step, max=None if sizes.last is None else sizes.last // step)
    if found.how == "maybe_mark_dynamic":
        return replace(found, how="mark_dynamic") if step == 1 and sizes.last is not None else None
    if env.symbol(symbol).declaration.how in ("Dim.DYNAMIC", "Dim.AUTO"):
        # A named Dim would need torch to prove each guard for its range, which it may well be unable to.
        return replace(found, how="Dim.DYNAMIC") if step == 1 else None
    label = name if (name := env.symbol(symbol).declaration.name).isidentifier() else "size"
    label = label if step == 1 else f"{label}_{step}"
    return replace(found, how="Dim", name=label, multiple=step, offset=sizes.first % step)
