"""What the catalog holds of a kind of finding, and of each way in which it comes about."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Mechanism:
    slug: str
    # What happened, in Markdown, for the reference page.
    summary: str


@dataclass(frozen=True)
class Kind:
    name: str
    mechanisms: tuple[Mechanism, ...]
