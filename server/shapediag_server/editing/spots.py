"""The code that an edit is tried on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import libcst as cst

from shapediag_server.editing import patterns
from shapediag_server.editing.drafts import Draft, Edit, Unfit
from shapediag_server.editing.source import Source, names_in, walk

_Node = TypeVar("_Node", bound=cst.CSTNode)


@dataclass(frozen=True)
class Spot:
    source: Source
    # The expression that was recorded, or else its statement, or a whole file.
    node: cst.CSTNode
    # As Rewrite.argument.
    argument: str = ""

    @property
    def statement(self) -> cst.BaseStatement:
        return self.source.statement(self.node)

    def draft(self) -> Draft:
        return Draft(self.source)

    def own(self, kind: type[_Node]) -> list[_Node]:
        is_statement = self.node is self.statement
        return self.source.head(self.node, kind) if is_statement else list(walk(self.node, kind))

    def nearby(self, kind: type[_Node]) -> list[_Node]:
        """Its own nodes, then the rest of its statement's."""
        return list(dict.fromkeys([*self.own(kind), *self.source.head(self.statement, kind)]))

    def rewrite(self, before: str, after: str, words: str) -> Iterator[Edit]:
        """One edit for each expression here that matches the pattern `before`."""
        for node in self.nearby(cst.BaseExpression):
            if (match := patterns.match(self.source, node, before)) is not None:
                draft = self.draft()
                yield draft.replace(node, patterns.fill(draft, after, match)).edit(words)

    def origins(self, depth: int = 2) -> Iterator[Spot]:
        """Where the variables that it reads were assigned, in the same function."""
        roots = [self.node] if self.node is not self.statement else self.own(cst.BaseExpression)
        values = (self.source.definition(name) for root in roots for name in names_in(root))
        local = (each for each in values if each and self.source.scope(each) is self.source.scope(self.node))
        found = [Spot(self.source, each) for each in dict.fromkeys(local)]
        yield from found
        for each in found if depth > 1 else ():
            yield from each.origins(depth - 1)


def skip_inapplicable(edits: Iterable[Edit]) -> Iterator[Edit]:
    """As many as can be made before one proves unfit."""
    try:
        yield from edits
    except Unfit:
        return
