"""Details that torch puts into the messages of its exceptions, and nowhere else."""

from __future__ import annotations

import re
from typing import NamedTuple

from shapediag_server.torchtext import symbols

_QUOTED = re.compile(r"\): got (\w+)\(\\?['\"](.{1,400}?)(?:\\+n|\\?['\"]\))")
_TRACED_CALL = re.compile(
    r"call_(?:function|method|module) (?:target: )?(?:<built-in \w+ |<function )?([\w.]{1,100})"
)
_OPERATOR = re.compile(r"torch\.ops\.([\w.]+)")
_OUTPUT = re.compile(r"output (\d{1,9})")
_METADATA_CHECK = re.compile(
    r"expected size \d+==\d+|^output \d+ where|wrong number of dimensions|fake (?:kernel|impl)"
)
_UNDEFINED = re.compile(r"name '(\w+)' is not defined")
_SYMBOLIC_TYPE = re.compile(r"\bSym(?:Int|Float|Bool)\b")
_ASSERTED = (re.compile(r"assertion failed for expression (.+?) on node"), re.compile(r"Guard failed: (.+)"))
_HINT_RANGE = re.compile(
    r"range of \[(\d{1,18}), (\w{1,18})\], conflicting with the inferred min/max range of \[(\w{1,18}), (\w{1,18})\]"
)
_Range = tuple[int | None, int | None]


class RangeConflict(NamedTuple):
    declared: _Range
    inferred: _Range


def quoted_error(message: str) -> str:
    """Dynamo may keep an operator's error only as text inside its own."""
    return f"{found[1]}: {found[2]}" if (found := _QUOTED.search(message)) else ""


def traced_call(message: str) -> str:
    """The operator that Dynamo was running."""
    return found[1] if (found := _TRACED_CALL.search(message)) else ""


def checked_operator(message: str) -> str:
    return found[1] if (found := _OPERATOR.search(message)) else ""


def checked_output(message: str) -> int | None:
    return int(found[1]) if (found := _OUTPUT.match(message)) else None


def compares_with_fake(message: str) -> bool:
    """Whether a real result was found to differ from the traced one."""
    return bool(_METADATA_CHECK.search(message))


def undefined_name(message: str) -> str:
    return found[1] if (found := _UNDEFINED.search(message)) else ""


def missing_symbols(line: str) -> tuple[str, ...] | None:
    """In "s0 not in {...}", the symbols before the table that lacks them. None for any other message."""
    return symbols.symbols_in(line.partition(" not in ")[0]) if " not in " in line else None


def names_symbolic_type(line: str) -> bool:
    return bool(_SYMBOLIC_TYPE.search(line))


def needs_data(type_name: str, message: str) -> bool:
    return type_name == "GuardOnDataDependentSymNode" or "data-dependent expression" in message


def undecided_condition(message: str) -> str:
    """The condition on data that torch could not decide, with no size replaced by its example."""
    found = re.search(r"data-dependent expression .{1,2000}? \(unhinted: (.{1,2000}?)\)\.(?:\s|$)", message)
    return found[1] if found else ""


def numbers_in(line: str) -> set[int]:
    return {int(number) for number in re.findall(r"\b\d{1,18}\b", line)}


def asserted_condition(message: str) -> str:
    """Inductor raises the bare condition; a graph module and an exported program put words around it."""
    line = message.partition("\n")[0]
    return next((found[1] for form in _ASSERTED if (found := form.search(line))), line)


def range_conflict(message: str) -> RangeConflict | None:
    """Of Dim.DYNAMIC(min=, max=) with what tracing found."""
    if found := _HINT_RANGE.search(message):
        low, high, inferred_low, inferred_high = (
            int(each) if each.isdigit() else None for each in found.groups()
        )
        return RangeConflict((low, high), (inferred_low, inferred_high))
    return None


def violations_text(message: str) -> str:
    """The list of violations, without the suggested fixes, and with export's inputs as plain names."""
    return re.sub(r"inputs\['(\w+)'\]", r"\1", message.partition("Suggested fixes")[0])


def first_violation(message: str) -> str:
    return next((line.strip(" -") for line in message.splitlines()[1:2] if line.startswith("  -")), "")


def says_related(message: str) -> bool:
    return "must always be" in message or "inferred to be equal" in message


def says_specialized(message: str) -> bool:
    return "specialized" in message


def says_example_differs(message: str) -> bool:
    return "not in range" in message or "equal to" in message


def headline(kind: str, message: str) -> str:
    """An exception in one line. Where Dynamo quotes another, that one."""
    first = next((line.strip() for line in message.splitlines() if line.strip()), "")
    return quoted_error(message) or (f"{kind}: {first}" if first else kind)


def without_sizes(text: str) -> str:
    """What the messages of one error have in common, whether its sizes are symbols or numbers."""
    return re.sub(r"\b[suj]?\d+\b|\b0x\w+", "#", text)


def is_about_tracing(text: str) -> bool:
    """Whether an error names one of torch's stand-ins, which eager mode meets only if a trace left one behind."""
    return bool(re.search(r"FakeTensor|FunctionalTensor|Sym(?:Int|Float|Bool|Node)|\b[su]\d+\b", text))


def speaks_of_sizes(text: str) -> bool:
    return bool(re.search(r"(?i)\b(?:shapes?|sizes?|dimensions?|dims?|lengths?|\d-?D)\b", text))


def invalid_gradient_of(message: str) -> str:
    """The formula whose gradient has other sizes than its input."""
    found = re.search(r"Function (\w+) returned an invalid gradient", message)
    return found[1] if found else ""


def is_input_guard(message: str) -> bool:
    """Whether an exported program refused its inputs."""
    return message.startswith("Guard failed: ")


# After one of these, every further CUDA call of the process fails.
_STICKY_CUDA_ERRORS = (
    "device-side assert triggered",
    "an illegal memory access",
    "an illegal instruction was encountered",
    "misaligned address",
    "unspecified launch failure",
)


def ends_cuda(message: str) -> bool:
    return any(words in message for words in _STICKY_CUDA_ERRORS)


def is_shape_error_of_onnx_runtime(message: str) -> bool:
    return (
        "[ONNXRuntimeError]" in message
        and re.search(r"(?i)shape|dimension|broadcast|axis", message) is not None
    )
