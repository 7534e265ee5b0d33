"""Edits against a wrong result: a fake kernel fitted to the real one, and what to stop assuming or optimizing."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from shapediag_proto.v1.trace_pb2 import WrongResult
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.editing import patterns
from shapediag_server.editing.drafts import Draft, Edit
from shapediag_server.editing.source import argument, positional, walk
from shapediag_server.editing.spots import Spot, skip_inapplicable
from shapediag_server.experiments.records import RunRecord
from shapediag_server.repairs import chain, options
from shapediag_server.repairs.general import formulas

# Inductor's optimizations that can be left out one at a time, the cheapest to lose first.
_SWITCHES = (
    ("cpp.enable_tiling_heuristics", "False"),
    ("pattern_matcher", "False"),
    ("inplace_buffers", "False"),
    ("layout_optimization", "False"),
    ("max_fusion_size", "1"),
    ("cpp.simdlen", "1"),
)


def edits(run: RunRecord, diagnosis: Diagnosis) -> Iterator[Edit]:
    for wrong in (each for each in run.program.main.record.check.wrong if each.function == diagnosis.subject):
        spot = chain.spot_at(run.files, diagnosis.cause.place if diagnosis.cause else None)
        if wrong.stage == "fake_kernel" and spot:
            yield from skip_inapplicable(_fitted_fake_kernel(spot, wrong))
        elif wrong.stage in ("dynamo", "exporter", "guard_filter"):
            yield from skip_inapplicable(_without_assumptions(run))
        elif wrong.stage in ("inductor", "aot_inductor"):
            for name, value in _SWITCHES:
                yield from skip_inapplicable(options.setting(run, {f"torch._inductor.config.{name}": value}))


def _fitted_fake_kernel(spot: Spot, wrong: WrongResult) -> Iterator[Edit]:
    source, function = spot.source, spot.source.above(spot.node, cst.FunctionDef)
    returned = next((each.value for each in spot.nearby(cst.Return)), None)
    if function is None or returned is None:
        return
    samples = {size: row.values[""] for row in wrong.real_sizes for name, size in row.values.items() if name}
    names = {name for row in wrong.real_sizes for name in row.values if name}
    for name in [*names, ""]:
        draft = spot.draft()
        if name:
            position, dimension = map(int, name.split())
            given = f"{function.params.params[position].name.value}.shape[{dimension}]"
            size = patterns.fill(draft, found, {}) if (found := formulas.in_one_size(samples, given)) else ""
        else:
            size = f"{draft.name('torch.library.get_ctx')}().new_dynamic_size()"
        if not size:
            continue
        like = (
            positional(returned)[:1]
            if isinstance(returned, cst.Call) and source.qualified(returned).endswith("_like")
            else []
        )
        if like and isinstance(like[0], cst.Name) and len(returned.args) == 1:  # type: ignore[attr-defined]
            tensor = like[0].value
        else:
            tensor = source.unused_name("like", returned)
            draft.insert(returned, f"{tensor} = {source.code(returned)}")
        sizes = [
            *(f"{tensor}.shape[{at}]" for at in range(wrong.dimension)),
            size,
            f"*{tensor}.shape[{wrong.dimension + 1}:]",
        ]
        draft.replace(returned, f"{tensor}.new_empty(({', '.join(sizes)}))")
        yield draft.edit(f"give the fake result the real one's size, {size}")


def _without_assumptions(run: RunRecord) -> Iterator[Edit]:
    """Each of these tells torch to take something on trust."""
    for site in run.sites.values():
        source, call = options.site_node(run, site) or (None, None)
        given = argument(call, "options") if isinstance(call, cst.Call) else None
        if source and isinstance(call, cst.Call) and isinstance(given, cst.Dict):
            kept = [
                source.code(each).strip(", ")
                for each in given.elements
                if "guard_filter_fn" not in source.code(each)
            ]
            if len(kept) < len(given.elements):
                yield (
                    Draft(source)
                    .keyword(call, "options", f"{{{', '.join(kept)}}}" if kept else None)
                    .edit("keep every guard")
                )
    for source in options.own_sources(run):
        for decorator in walk(source.module, cst.Decorator):
            if source.qualified(decorator.decorator).endswith(".assume_constant_result"):
                yield (
                    Draft(source)
                    .swap(decorator, cst.RemovalSentinel.REMOVE)
                    .edit("do not assume that its result is constant")
                )
