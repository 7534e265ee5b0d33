"""The form of a case."""

from typing import NamedTuple


class Case(NamedTuple):
    """Edits to one program. Each is (old, new, old, new, ...), and each old text occurs exactly once.

    `wrong` and `sound` edits apply on top of the repair. A sound edit whose name starts with `rounding_`
    may change the last digits. One that starts with `example_` changes only an export's example input,
    which moves later random numbers.
    """

    repair: tuple[str, ...]
    wrong: dict[str, tuple[str, ...]]
    sound: dict[str, tuple[str, ...]]
