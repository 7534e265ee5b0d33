"""What the catalog holds of a kind of finding, and of each way in which it comes about."""

from __future__ import annotations

from dataclasses import dataclass

from shapediag_server.analysis.findings.suggestions import Advice, Option, Suggestion


@dataclass(frozen=True, kw_only=True)
class Pasted:
    """What is said of a message of the family in torchtext/ that has the mechanism's slug and kind.

    Titles and reads may name the groups of its patterns in braces. One that names a missing group is left out.
    """

    # The first that can be filled in is used, so the last must always be possible.
    titles: tuple[str, ...]
    meaning: str
    # Typical words of the message, for the reference page.
    words: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    # A cause that is usual, but that the text does not prove.
    probable: str = ""
    suggestions: tuple[Suggestion, ...] = ()


@dataclass(frozen=True)
class Mechanism:
    slug: str
    # What happened, in Markdown, for the reference page. Empty if only pasted text has this mechanism.
    summary: str = ""
    pasted: Pasted | None = None


@dataclass(frozen=True)
class Kind:
    name: str
    # Markdown, for the reference page.
    description: str
    # A program that has this finding first, less its "import torch". The tests run it.
    example: str
    # The lines to take out of the example, each after a "-", and those to put in their place, after a "+".
    fix: str
    mechanisms: tuple[Mechanism, ...]


# A message seldom shows whether it came from torch.compile or from an export.
TRY_STATIC = (
    Option(
        "torch.compile", "dynamic", "False", cost="if it still fails, dynamic input sizes are not the cause"
    ),
    Advice("leave out dynamic_shapes", when="for an export"),
)
# For the kinds whose rules need more than a message.
FAILED_COMPILE = Mechanism(
    "failed_compile",
    "A compile failed with a message of this kind, and the program went on. The cause is unknown.",
)
