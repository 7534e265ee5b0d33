"""What saves the recompiles for a size that changed, or that was 0 or 1."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.findings.diagnosis import Part, Step
from shapediag_server.analysis.findings.help import marking
from shapediag_server.analysis.findings.suggestions import Advice, Setting
from shapediag_server.analysis.model import size_tests
from shapediag_server.analysis.model.compiles import Compile, compiles
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.recompiles.causes import Recompiles
from shapediag_server.analysis.wording.phrases import brief
from shapediag_server.torchtext import reasons, settings, sources

# Unlike mark_dynamic, it raises nothing where the code then specializes the size.
_MARK = "maybe_mark_dynamic"
_UNBACKED_COST = "a branch on an unbacked size is an error"


def _changed(group: Recompiles) -> list[marking.Size]:
    """Every size and int of every call. One that is left out still costs the compile, or specializes the rest."""
    found: dict[str, marking.Size] = {}
    for case in (*group.cases, *group.companions):
        cached, spell = case.miss.cached, case.miss.cached.env.spell
        compared = filter(None, (reasons.comparison_in(each.text) for each in case.checks))
        ints = {spell(each.source) for each in compared if not each.is_float}
        for source in (
            *(each.subject for each in case.conditions if not sources.is_layout(each.subject)),
            *(each for each in case.miss.new.symbol_of if spell(each) in ints),
        ):
            values = case.miss.values
            equal = (each for each in _equal_to(cached, source) if values.get(each) == values.get(source))
            for each in (source, *equal):
                found.setdefault(each, marking.Size(cached, each))
    return list(found.values())


def _equal_to(compiled: Compile, source: str) -> list[str]:
    """The sizes that the graph takes to equal this one. Their own guard says only that, so it may have passed."""
    if source not in compiled.symbol_of:
        return []
    resolved = {each: compiled.env.resolve(Expr.symbol(name)) for each, name in compiled.symbol_of.items()}
    return [
        each
        for each, expr in resolved.items()
        if expr is resolved[source] and expr.symbols and not sources.is_layout(each)
    ]


def remedies(program: Program, group: Recompiles) -> Part:
    if group.mechanism == "zero_one":
        return _for_zero_one(program, group)
    if group.mechanism not in ("automatic_dynamic", "static_size") or not (sizes := _changed(group)):
        return None
    when = "to save that compile" if group.mechanism == "automatic_dynamic" else "without any mark_static"
    if marks := marking.marks(sizes, _MARK, when):
        return marks
    if not marking.listing(sizes, settings.DYNAMIC_SOURCES):
        return None
    # There is one list for the whole program, so each finding offers the same one.
    return marking.listing(program.view(_listed), settings.DYNAMIC_SOURCES, when)


def _unmarkable(groups: Iterable[Recompiles], setting: str) -> list[marking.Size]:
    every = (_changed(group) for group in groups)
    return [
        size
        for sizes in every
        if not marking.marks(sizes, _MARK) and marking.listing(sizes, setting)
        for size in sizes
    ]


def _listed(program: Program) -> list[marking.Size]:
    groups = (each for each in program.recompiles if each.mechanism in ("automatic_dynamic", "static_size"))
    return _unmarkable(groups, settings.DYNAMIC_SOURCES)


def _listed_unbacked(program: Program) -> list[marking.Size]:
    groups = (each for each in program.recompiles if each.mechanism == "zero_one" and not _tests(each))
    return _unmarkable(groups, settings.UNBACKED_SOURCES)


def _symbolic(group: Recompiles) -> list[tuple[Compile, set[str]]]:
    """The compiles of this function in which the sizes have symbols, with those."""
    new, changed = group.cases[0].miss.new, [each.source for each in _changed(group)]
    found = (
        (each, {each.symbol_of[source] for source in changed if source in each.symbol_of})
        for each in compiles(new.trace)
        if each.code == new.code
    )
    return [(each, symbols) for each, symbols in found if symbols]


def _tests(group: Recompiles) -> list[tuple[size_tests.SizeTest, bool]]:
    """Each line that asks about the sizes, and whether it treats the small one apart."""
    return [
        (test, test.separates(compiled.env, symbols, _small(group)))
        for compiled, symbols in _symbolic(group)
        for test in size_tests.tests_of(compiled.env, symbols)
    ]


def _asked(group: Recompiles, test: size_tests.SizeTest) -> str:
    """The size that a line asks about, which need not be the one that was 0 or 1."""
    small = group.cases[0].conditions[0].subject
    asked = (
        source
        for compiled, symbols in _symbolic(group)
        if test in size_tests.tests_of(compiled.env, symbols)
        for source in (small, *(each.source for each in _changed(group)))
        if compiled.symbol_of.get(source) in test.question.symbols
    )
    return group.cases[0].miss.cached.env.spell(next(asked, small))


def _small(group: Recompiles) -> int:
    miss, source = group.cases[0].miss, group.cases[0].conditions[0].subject
    now = miss.values.get(source)
    return int(now if now is not None and now in (0, 1) else miss.cached.recorded_values.get(source, 1))


def _for_zero_one(program: Program, group: Recompiles) -> Iterator[Part]:
    miss, tests = group.cases[0].miss, _tests(group)
    warm_up = Advice(f"warm up with {_small(group)} and with a larger size")
    if apart := [test for test, separates in tests if separates]:
        yield Step(apart[0].place, f"goes another way when {_asked(group, apart[0])} is {_small(group)}")
        yield f"two graphs is the minimum: {brief(apart[0].place)} branches on it", warm_up
        return
    sizes, symbolic = _changed(group), _symbolic(group)
    if tests:
        yield Step(
            tests[0][0].place, f"must know about {_asked(group, tests[0][0])}, so that cannot be unbacked"
        )
    else:
        when = "" if symbolic else "if no line branches on it"
        if marks := marking.marks(_with_ids(sizes, symbolic), "mark_unbacked", when, _UNBACKED_COST):
            yield marks
        elif marking.listing(sizes, settings.UNBACKED_SOURCES):
            yield marking.listing(
                program.view(_listed_unbacked), settings.UNBACKED_SOURCES, when, _UNBACKED_COST
            )
    # It changes nothing for a size that is static in some compile.
    if not tests and all(each.source in miss.cached.symbol_of for each in sizes):
        yield Setting("torch.fx.experimental._config.backed_size_oblivious", "True")
    yield Advice("pad to 2") if marking.marks(sizes, _MARK) else warm_up


def _with_ids(sizes: list[marking.Size], symbolic: list[tuple[Compile, set[str]]]) -> list[marking.Size]:
    """Sizes that had one symbol in every compile need to be told that they are equal."""
    alike: dict[object, list[marking.Size]] = {}
    for size in sizes:
        symbols = tuple(
            each.env.resolve(Expr.symbol(each.symbol_of.get(size.source, size.source)))
            for each, _ in symbolic
        )
        alike.setdefault(symbols or size.source, []).append(size)
    return [
        size._replace(shape_id=same[0].compile.env.spell(same[0].source) if same[1:] else "")
        for same in alike.values()
        for size in same
    ]
