"""Every case, by the name of its program."""

from pathlib import Path

from benchmarks.mutations import export_cases, inference_cases, training_cases
from benchmarks.mutations.case import Case

PROGRAMS = Path(__file__).parent / "programs"
CASES: dict[str, Case] = {**inference_cases.CASES, **training_cases.CASES, **export_cases.CASES}


def original(program: str) -> str:
    """The text of the named program, with its shape problem."""
    return (PROGRAMS / f"{program}.py").read_text()


def changed(program: str, pairs: tuple[str, ...]) -> str:
    """The text of the named program with its repair applied, and then `pairs`."""
    text = original(program)
    edits = (*CASES[program].repair, *pairs)
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        if text.count(old) != 1:
            raise ValueError(f"{program}: {old!r} occurs {text.count(old)} times")
        text = text.replace(old, new)
    return text
