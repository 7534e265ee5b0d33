"""A diagnosis is frozen data. A rule composes one from its parts, in the order in which they are told."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

from shapediag_server.analysis.findings import catalog
from shapediag_server.analysis.findings.suggestions import Suggestion
from shapediag_server.analysis.model.places import Place, line_key

SEVERITIES = ("error", "warning", "note")
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Step:
    """One link of a chain. Without a place it becomes a note."""

    place: Place | None
    note: str


@dataclass(frozen=True)
class Cause(Step):
    """The line to change."""


@dataclass(frozen=True)
class Fact:
    """A row of the trace of a process: an event, or else an operator."""

    process: str
    event: int = 0
    operator: int = 0


@dataclass(frozen=True)
class Explained(Fact):
    """The Error event that a diagnosis accounts for."""


@dataclass(frozen=True)
class Inference:
    """A link that no row of the trace holds."""

    reason: str


@dataclass(frozen=True)
class Concerns:
    """A compile, by its id in the report, and the time that it cost if it was a recompile."""

    compile: str
    seconds_lost: float = 0.0


@dataclass(frozen=True)
class Witness:
    """The dynamic sizes of a call that shows the problem, by name."""

    sizes: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class RuledOut:
    """A note that says why an option of torch.compile is of no use here, so that `fix` does not try it."""

    note: str
    option: str


@dataclass(frozen=True)
class TorchsBug:
    """A note that puts the fault with torch, so that `repro` is offered."""

    note: str


# A str is a note. What is empty or None is left out, so a part can be conditional.
_Link: TypeAlias = "Step | Suggestion | Fact | Inference | Concerns | Witness"
Part: TypeAlias = "_Link | RuledOut | TorchsBug | str | Iterable[Part] | None"


@dataclass(frozen=True)
class Diagnosis:
    kind: str
    mechanism: str
    title: str
    severity: str = "error"
    # What tells it from another of its mechanism at the same place, such as the size that it is about.
    subject: str = ""
    cause: Cause | None = None
    related: tuple[Step, ...] = ()
    notes: tuple[str, ...] = ()
    # Alternatives, the least invasive first.
    suggestions: tuple[Suggestion, ...] = ()
    # Options of torch.compile.
    ruled_out: tuple[str, ...] = ()
    is_torchs_bug: bool = False
    evidence: tuple[Fact | Inference, ...] = ()
    compiles: tuple[str, ...] = ()
    seconds_lost: float = 0.0
    witness: Witness | None = None
    # What was taken for granted to get as far as this.
    assumptions: tuple[str, ...] = ()
    # Given by `identified`, which sees all the diagnoses of a program.
    id: str = ""

    def __post_init__(self) -> None:
        catalog.mechanism(self.kind, self.mechanism)

    @property
    def inferred(self) -> bool:
        return any(isinstance(each, Inference) for each in self.evidence)

    @property
    def explains(self) -> Explained | None:
        return next((each for each in self.evidence if isinstance(each, Explained)), None)

    @property
    def process(self) -> str:
        return next((each.process for each in self.evidence if isinstance(each, Fact)), "")

    @property
    def root(self) -> tuple[object, ...]:
        """What the diagnoses of one root cause have in common."""
        return self.kind, line_key(self.cause.place) if self.cause else self.title

    def plus(self, *parts: Part) -> Diagnosis:
        flat = list(_flattened(parts))
        steps = [each for each in flat if isinstance(each, Step) and each.place is not None]
        cause = next((each for each in steps if isinstance(each, Cause)), self.cause)
        by_line = {(line_key(each.place), each.note): each for each in (*self.related, *steps)}
        if cause is not None:
            by_line.pop((line_key(cause.place), cause.note), None)
        unplaced = (
            each.note
            if isinstance(each, (RuledOut, TorchsBug)) or (isinstance(each, Step) and not each.place)
            else each
            for each in flat
        )
        concerned = [each for each in flat if isinstance(each, Concerns) and each.compile]
        return replace(
            self,
            cause=cause,
            related=tuple(by_line.values()),
            notes=_joined(self.notes, (each for each in unplaced if isinstance(each, str))),
            suggestions=_joined(self.suggestions, (each for each in flat if isinstance(each, Suggestion))),
            ruled_out=_joined(self.ruled_out, (each.option for each in flat if isinstance(each, RuledOut))),
            is_torchs_bug=self.is_torchs_bug or any(isinstance(each, TorchsBug) for each in flat),
            evidence=_joined(self.evidence, (each for each in flat if isinstance(each, (Fact, Inference)))),
            compiles=_joined(self.compiles, (each.compile for each in concerned)),
            witness=next((each for each in flat if isinstance(each, Witness)), self.witness),
            seconds_lost=round(self.seconds_lost + sum(each.seconds_lost for each in concerned), 3),
        )


def compose(
    kind: str, mechanism: str, title: str, *parts: Part, severity: str = "error", subject: str = ""
) -> Diagnosis:
    return Diagnosis(kind, mechanism, title, severity, subject).plus(*parts)


def _flattened(parts: Iterable[Part]) -> Iterator[object]:
    for part in parts:
        if isinstance(part, Iterable) and not isinstance(part, str):
            yield from _flattened(part)
        elif part:
            yield part


def _joined(first: Iterable[_Item], second: Iterable[_Item]) -> tuple[_Item, ...]:
    return tuple(dict.fromkeys((*first, *second)))
