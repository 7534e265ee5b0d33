"""What to change, as data. A suggestion's text is rendered from its fields, so the two cannot disagree."""

from __future__ import annotations

import abc
import enum
from collections.abc import Sequence
from dataclasses import dataclass

from shapediag_server.analysis.model.places import Place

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

    # A function that marks a tensor, or "Dim", "Dim.DYNAMIC" or "Dim.AUTO".
    how: str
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

    @property
    def code(self) -> str:
        limits = [
            f"{key}={value}" for key, value in (("min", self.min), ("max", self.max)) if value is not None
        ]
        if self.how in _MARKS:
            return f"{_MARKS[self.how]}({', '.join([self.tensor, str(self.dimension), *limits])})"
        if self.equals:
            return f"{self.name} = {self.equals}"
        if self.how != "Dim":
            return f"{self.how}({', '.join(limits)})" if limits else self.how
        scale = f"{self.multiple} * " if self.multiple != 1 else ""
        return f"{scale}Dim({', '.join([repr(self.name), *limits])})" + (
            f" + {self.offset}" if self.offset else ""
        )

    @property
    def action(self) -> str:
        if self.how in _MARKS:
            return f"call {self.code} before the call"
        if self.equals:
            return f"declare one in terms of the other: {self.code}"
        size = self.tensor if self.dimension is None else f"{self.tensor}.shape[{self.dimension}]"
        return f"declare {size} as {self.code}"


@dataclass(frozen=True)
class Declarations(Suggestion):
    """Several declarations that work only if all of them are made."""

    each: tuple[Declaration, ...]

    @property
    def action(self) -> str:
        return ", and ".join(each.action for each in self.each)


@dataclass(frozen=True)
class Context(Suggestion):
    """Make a call inside one of torch's context managers."""

    # Its whole name. It takes no arguments.
    manager: str
    place: Place | None = None

    @property
    def action(self) -> str:
        return f"export inside `with {self.manager}():`"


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

    @property
    def action(self) -> str:
        return f"make the first call with inputs for which {self.condition}"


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


class Idiom(enum.Enum):
    """A way to rewrite the code at a span. Its value is its text, where {} is the Rewrite's argument."""

    SHAPE_FOR_LEN = "use .shape[0] instead of len()"
    SYMBOLIC_INT = "drop the int(), or use torch.sym_int"
    SYMBOLIC_FLOAT = "drop the float(), or use torch.sym_float"
    SYMBOLIC_MATH = (
        "use arithmetic that stays symbolic (n ** 0.5, //, torch.sym_max), or compute it on a tensor"
    )
    UNFORMATTED_SIZE = "take the size out of the message, or build the message only when the check fails"
    VECTORIZED_LOOP = "replace the loop with tensor operations, or compile only its body and loop outside"
    POSITIVE_DIVISOR = "keep the divisor positive: torch.sym_max({}, 1)"
    CHECK = "say so first: torch._check({})"
    LATER_CHECK = "move this check below the checks that bound its operands"
    NO_CHECK = "remove this torch._check"
    TRACED_BRANCH = "write the branch with torch.cond or torch.where"
    UNPACKED_NUMBERS = "keep them in a Python list or tuple instead of a tensor"
    DERIVED_ITEM = "read it from a derived tensor, so that it is bound inside the graph: {}.clone().item()"
    CONTIGUOUS = "pass {}.contiguous(), or one memory format throughout"
    SYMINT_SCHEMA = "declare the argument as SymInt in the schema of {}"
    NO_CONSTEXPR = "remove tl.constexpr from {}; if it is a block size, fix it and loop over the blocks"
    NO_OUT = "call {} without out=, and use its result"


@dataclass(frozen=True)
class Rewrite(Suggestion):
    """Change the code at a place."""

    idiom: Idiom
    place: Place | None
    argument: str = ""

    @property
    def action(self) -> str:
        return self.idiom.value.format(self.argument)


@dataclass(frozen=True)
class Advice(Suggestion):
    """A remedy that takes a person's judgement. No edit stands behind it."""

    words: str

    @property
    def action(self) -> str:
        return self.words


@dataclass(frozen=True)
class Inquiry(Advice):
    """A way to learn more. It repairs nothing, so it is no alternative to the suggestions before it."""


def help_lines(suggestions: Sequence[Suggestion]) -> list[str]:
    lines, is_alternative = [], False
    for each in suggestions:
        repairs = not isinstance(each, Inquiry)
        lines.append((("or, " if each.when else "or ") if repairs and is_alternative else "") + each.text)
        is_alternative |= repairs
    return lines
