"""The rules in their order. Each is loaded only for a program that has what it looks at."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Mapping

from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.model.program import Program

Rule = Callable[[Program], Iterable[Diagnosis]]
_Need = Callable[[Program], bool]


def _always(program: Program) -> bool:
    return True


def _failure(program: Program) -> bool:
    return bool(program.failures)


def _export(program: Program) -> bool:
    return program.has_exports


def _recompile(program: Program) -> bool:
    return bool(program.recompiles)


def _events(*facts: str) -> _Need:
    return lambda program: program.holds(*facts)


# An error belongs to the first rule that explains it, so those with the firmest evidence come first.
_NEEDS: Mapping[str, _Need] = {
    "stale_symbol": _failure,
    "unbound_symbol": _failure,
    "division_by_zero": _failure,
    "undecided_by_spec": _failure,
    "data_dependent": _failure,
    "constraint_violation": _failure,
    "contradicted_example": _failure,
    "runtime_assert": _failure,
    "symbolic_unsupported": _failure,
    "fake_kernel": _failure,
    "shape_mismatch": _failure,
    "graph_break": lambda program: _failure(program) or program.holds("graph_break"),
    "unexplained": _failure,
    "failed_compile": _failure,
    "wrong_result": lambda program: bool(program.main.record.check.wrong),
    "undecided_branch": _events("guess", "assumption"),
    "unbound_in_code": _events("unbound"),
    "unenforced_guard": _events("enforcement"),
    "unenforced_static": _events("enforcement"),
    "narrowed": _export,
    "taken_from_example": _export,
    "specialization": _always,
    "held_value": _recompile,
    "changed_sizes": _recompile,
    "failed_guard": _recompile,
    "changed_values": _recompile,
    "cuda_graphs": _events("cuda_graph"),
}


def loaded(name: str) -> Rule:
    rule: Rule = importlib.import_module(f"{__package__}.rules.{name}").rule
    return rule


def _when_needed(name: str, is_needed: _Need) -> Rule:
    return lambda program: loaded(name)(program) if is_needed(program) else ()


RULES: Mapping[str, Rule] = {name: _when_needed(name, need) for name, need in _NEEDS.items()}
