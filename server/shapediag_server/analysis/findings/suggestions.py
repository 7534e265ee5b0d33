"""What to change, as data. A suggestion's text is rendered from its fields, so the two cannot disagree."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from dataclasses import dataclass, replace

from shapediag_server import known_repairs
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.wording.phrases import listed

_MAX_CALLS = 2
_MAX_TENSORS = 8
_MARKS = {
    "mark_dynamic": "torch._dynamo.mark_dynamic",
    "maybe_mark_dynamic": "torch._dynamo.maybe_mark_dynamic",
    "mark_unbacked": "torch._dynamo.decorators.mark_unbacked",
}


@dataclass(frozen=True, kw_only=True)
class Suggestion(abc.ABC):
    # When it applies, or what it is for: "if 0 is valid here".
    when: str = ""
    # What is given up for it.
    cost: str = ""

    @property
    @abc.abstractmethod
    def action(self) -> str: ...

    @property
    def text(self) -> str:
        return (self.when and f"{self.when}, ") + self.action + (self.cost and f"; {self.cost}")


@dataclass(frozen=True)
class Declaration(Suggestion):
    """Declare one dimension of an input in another way."""

    # A function that marks a tensor, or "Dim", "Dim.DYNAMIC", "Dim.AUTO" or "Dim.STATIC".
    how: str
    # As the compiled function knows it.
    tensor: str
    # None for an int argument.
    dimension: int | None
    # The declaration that it replaces, or else the call that it must come before.
    place: Place | None = None
    # The size is `multiple * Dim(name, min=, max=) + offset`.
    name: str = ""
    min: int | None = None
    max: int | None = None
    multiple: int = 1
    offset: int = 0
    # Or the Dim `name` is this expression in other Dims.
    equals: str = ""
    # For a mark: the tensor as the line at `place` spells it. Empty if it has no name there.
    passed_as: str = ""
    # For a mark: `place` is a mark of this size, which must go.
    replaces: bool = False
    # For mark_unbacked: the sizes that have the same one are equal.
    shape_id: str = ""

    @property
    def is_mark(self) -> bool:
        return self.how in _MARKS

    @property
    def keywords(self) -> list[str]:
        given = (("min", self.min), ("max", self.max), ("shape_id", self.shape_id or None))
        return [f"{key}={value!r}" for key, value in given if value is not None]

    @property
    def code(self) -> str:
        if self.is_mark:
            return _mark(self, [self.dimension])
        if self.equals:
            return f"{self.name} = {self.equals}"
        if self.how != "Dim":
            return f"{self.how}({', '.join(self.keywords)})" if self.keywords else self.how
        scale = f"{self.multiple} * " if self.multiple != 1 else ""
        return f"{scale}Dim({', '.join([repr(self.name), *self.keywords])})" + (
            f" + {self.offset}" if self.offset else ""
        )

    @property
    def action(self) -> str:
        return f"declare one in terms of the other: {self.code}" if self.equals else _declare([self])


def _mark(like: Declaration, dimensions: Sequence[int | None]) -> str:
    index = dimensions[0] if len(dimensions) == 1 else list(dimensions)
    return f"{_MARKS[like.how]}({', '.join([like.passed_as or like.tensor, str(index), *like.keywords])})"


def _declare(declarations: Sequence[Declaration]) -> str:
    if all(each.is_mark for each in declarations):
        when = "in place of the present mark" if declarations[0].replaces else "before the call"
        return f"call {_marks(declarations)} {when}"
    sizes: dict[str, list[str]] = {}
    for each in declarations:
        size = each.tensor if each.dimension is None else f"{each.tensor}.shape[{each.dimension}]"
        sizes.setdefault(each.equals or each.code, []).append(size)
    return "declare " + ", and ".join(f"{listed(named, 4)} as {code}" for code, named in sizes.items())


def _marks(declarations: Sequence[Declaration]) -> str:
    """One call for each tensor. Where there are many, those that are marked alike share one."""
    dimensions: dict[Declaration, list[int | None]] = {}
    for each in declarations:
        dimensions.setdefault(replace(each, dimension=None), []).append(each.dimension)
    if len(dimensions) <= _MAX_CALLS and all(each.passed_as for each in dimensions):
        return " and ".join(_mark(each, marked) for each, marked in dimensions.items())
    alike: dict[tuple[str, str], list[Declaration]] = {}
    for each, marked in dimensions.items():
        function = _MARKS[each.how] + (f" with {', '.join(each.keywords)}" if each.keywords else "")
        which = f"dimension{'s' * (len(marked) > 1)} {listed(map(str, marked), 8)}"
        alike.setdefault((function, which), []).append(each)
    return ", and ".join(
        f"{function} on {which} of {_tensors(each)}" for (function, which), each in alike.items()
    )


def _tensors(declarations: Sequence[Declaration]) -> str:
    if all(each.passed_as for each in declarations):
        return listed((each.passed_as for each in declarations), _MAX_TENSORS)
    known_as = listed((each.tensor for each in declarations), _MAX_TENSORS)
    return f"the tensor{'s' * (len(declarations) > 1)} that you pass as {known_as}"


@dataclass(frozen=True)
class Declarations(Suggestion):
    """Several declarations that work only if all of them are made."""

    each: tuple[Declaration, ...]

    @property
    def action(self) -> str:
        return _declare(self.each)


def together(declarations: Sequence[Declaration], when: str = "", cost: str = "") -> Suggestion | None:
    each = tuple(dict.fromkeys(replace(one, when="", cost="") for one in declarations))
    if len(each) > 1:
        return Declarations(each, when=when, cost=cost)
    return replace(each[0], when=when, cost=cost) if each else None


@dataclass(frozen=True)
class Context(Suggestion):
    """Make a call inside one of torch's context managers."""

    # Its whole name. It takes no arguments, and its module must be imported.
    manager: str
    place: Place | None = None

    @property
    def action(self) -> str:
        module, _, name = self.manager.rpartition(".")
        return f"import {name} from {module}, and export inside `with {name}():`"


@dataclass(frozen=True)
class Option(Suggestion):
    """Pass a keyword argument to one of torch's functions."""

    function: str
    name: str
    # As Python.
    value: str
    place: Place | None = None

    @property
    def action(self) -> str:
        return f"pass {self.name}={self.value} to {self.function}"


@dataclass(frozen=True)
class Setting(Suggestion):
    """Assign to one of torch's configuration variables before compiling."""

    name: str
    # As Python.
    value: str

    @property
    def action(self) -> str:
        return f"set {self.name} = {self.value}"


@dataclass(frozen=True)
class Example(Suggestion):
    """Trace with other inputs."""

    # Python, in the names of the inputs.
    condition: str
    place: Place | None = None
    # Sizes that satisfy it, where some were found: ("x.shape[2]", 72).
    sizes: tuple[tuple[str, int], ...] = ()
    # The declarations to change along with it.
    declarations: tuple[Declaration, ...] = ()

    @property
    def action(self) -> str:
        instance = listed((f"{name} == {value}" for name, value in self.sizes), 4)
        return (
            f"make the first call with inputs for which {self.condition}"
            + (instance and f", such as {instance}")
            + (f", and {_declare(self.declarations)}" if self.declarations else "")
        )


@dataclass(frozen=True)
class Assumption(Suggestion):
    """Add to the assumptions of a ShapesSpec."""

    # Python, in the variables that hold its ShapeVars.
    condition: str
    # The call that the spec applies to.
    place: Place | None = None

    @property
    def action(self) -> str:
        return f"add that to the spec: ShapesSpec(..., assumptions=[{self.condition}])"


@dataclass(frozen=True)
class Rewrite(Suggestion):
    """Change the code at a place."""

    # The name of a known repair.
    idiom: str
    place: Place | None
    argument: str = ""

    @property
    def action(self) -> str:
        return known_repairs.named(self.idiom).help.format(self.argument)


@dataclass(frozen=True)
class Advice(Suggestion):
    """A remedy that takes a person's judgement. No edit stands behind it."""

    words: str

    @property
    def action(self) -> str:
        return self.words


class Inquiry(Advice):
    """A way to learn more. It repairs nothing, so it is no alternative to the suggestions before it."""


class OtherInputs(Advice):
    """It takes the call for what is wrong, so it goes where eager mode has accepted that."""


class AskEager(Inquiry):
    """It goes where eager mode has been asked."""


def help_lines(suggestions: Sequence[Suggestion]) -> list[str]:
    lines, is_alternative = [], False
    for each in suggestions:
        repairs = not isinstance(each, Inquiry)
        lines.append((("or, " if each.when else "or ") if repairs and is_alternative else "") + each.text)
        is_alternative |= repairs
    return lines
