"""Edits to how a program is compiled: torch's settings, the options of its calls, and a library's own."""

from __future__ import annotations

import itertools
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping

import libcst as cst

from shapediag_proto.v1 import experiment_pb2, trace_pb2
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.editing.drafts import Draft, Edit, Unfit
from shapediag_server.editing.source import Source, argument, method, source_of, walk
from shapediag_server.editing.spots import Spot
from shapediag_server.experiments.records import RunRecord
from shapediag_server.torchtext import paths

# By library: the keywords that choose among its implementations, and their values.
_LIBRARY_OPTIONS = {
    "transformers": {
        "experts_implementation": ('"batched_mm"', '"grouped_mm"'),
        "attn_implementation": ('"sdpa"', '"eager"'),
    }
}


def own_sources(run: RunRecord) -> list[Source]:
    """The user's files that the run passed through, with the one that was started first."""
    files = [run.observation.entry, *(each.caller.file for each in run.observation.sites)]
    files += [each.path for each in run.program.main.record.files if each.owner == trace_pb2.SourceFile.USER]
    wanted = dict.fromkeys(each for each in files if each and not paths.installed_package(each))
    return list(filter(None, (source_of(each, run.files.read(each)) for each in wanted)))


def set_in(draft: Draft, settings: Mapping[str, str]) -> str:
    """Assign torch's variables, where the file does so already or else below its imports."""
    source = draft.source
    for name, value in settings.items():
        assigned = [
            each
            for each in walk(source.module, cst.Assign)
            if source.qualified(each.targets[0].target) == name
        ]
        # `import torch` alone does not load every module of settings.
        module = re.match(r"(.*?config)\.", name)
        needed = module[1] if module and not name.startswith("torch._dynamo.") else ""
        if assigned:
            draft.replace(assigned[-1].value, value)
        else:
            draft.at_top(f"{draft.name(name, needed)} = {value}")
    return "set " + " and ".join(
        f"{name} = {value}" if len(value) < 40 else name for name, value in settings.items()
    )


def setting(run: RunRecord, settings: Mapping[str, str]) -> Iterator[Edit]:
    for source in own_sources(run)[:1]:
        draft = Draft(source)
        yield draft.edit(set_in(draft, settings))


def site_node(run: RunRecord, site: experiment_pb2.ObservedSite) -> tuple[Source, cst.BaseExpression] | None:
    """The user's call of torch.compile or export, or the bare decorator."""
    file, wanted = site.caller.file, "export" if site.is_export else "compile"
    if paths.installed_package(file) or (source := source_of(file, run.files.read(file))) is None:
        return None
    found: list[cst.BaseExpression] = list(source.on_line(site.caller.line, cst.Call))
    for function in source.on_line(site.caller.line, cst.FunctionDef)[-1:]:
        found += [each.decorator for each in function.decorators]
    named = [each for each in found if wanted in (method(each), source.qualified(each).rpartition(".")[2])]
    # One export may be an argument of the other.
    named.sort(key=lambda each: (".onnx." in source.qualified(each)) != is_onnx(site))
    return (source, named[0]) if named else None


def is_onnx(site: experiment_pb2.ObservedSite) -> bool:
    """Whether its call is of torch.onnx.export, which has other parameters than torch.export.export."""
    return site.is_export and "dynamo" in site.options


def option(
    run: RunRecord, exports: bool, name: str, value: str | None, settings: Mapping[str, str] | None = None
) -> Iterator[Edit]:
    """For every call of torch.compile, or else of torch.export.export, that lacks it. None takes it away."""
    drafts: dict[str, Draft] = {}
    for site in (each for each in run.sites.values() if not is_onnx(each)):
        if site.is_export == exports and site.options.get(name) != value and (found := site_node(run, site)):
            source, node = found
            draft = drafts.setdefault(source.path, Draft(source))
            if isinstance(node, cst.Call):
                draft.keyword(node, name, value)
            elif value:
                draft.replace(node, f"{source.code(node)}({name}={value})")
    if drafts:
        function = "export" if exports else "torch.compile"
        words = f"pass {name}={value} to {function}" if value else f"no longer pass {name} to {function}"
        words += f", and {set_in(next(iter(drafts.values())), settings)}" if settings else ""
        yield Edit(words, {path: draft.edit(words).files[path] for path, draft in drafts.items()})


def onnx_exporter(run: RunRecord) -> Iterator[Edit]:
    """The legacy exporter keeps every number that Python takes out of a size."""
    for site in (each for each in run.sites.values() if each.options.get("dynamo") == "False"):
        source, call = site_node(run, site) or (None, None)
        if source and isinstance(call, cst.Call):
            yield Draft(source).keyword(call, "dynamo", "True").edit("pass dynamo=True to torch.onnx.export")


def keyword(spot: Spot, function: str, name: str, value: str) -> Iterator[Edit]:
    """For a call of another of torch's functions, at the spot."""
    for call in (each for each in spot.nearby(cst.Call) if method(each) == function.rpartition(".")[2]):
        yield spot.draft().keyword(call, name, value).edit(f"pass {name}={value} to {function}")


def inside(run: RunRecord, manager: str) -> Iterator[Edit]:
    for source, node in filter(None, (site_node(run, each) for each in run.sites.values() if each.is_export)):
        draft, statement = Draft(source), source.statement(node)
        if not isinstance(statement, cst.SimpleStatementLine):
            raise Unfit
        body = textwrap.indent(source.code(statement.with_changes(leading_lines=())), "    ")
        head = f"with {draft.name(manager, manager.rpartition('.')[0])}():"
        yield draft.replace(statement, f"{head}\n{body.rstrip()}").edit(f"export inside {manager}()")


def assumption(spot: Spot, condition: str) -> Iterator[Edit]:
    source = spot.source
    for call in (each for each in walk(source.module, cst.Call) if method(each) == "ShapesSpec"):
        given = argument(call, "assumptions")
        present = (
            [source.code(each.value) for each in given.elements]
            if isinstance(given, (cst.List, cst.Tuple))
            else [f"*{source.atom(given)}"]
            if given
            else []
        )
        draft = spot.draft().keyword(call, "assumptions", f"[{', '.join([*present, condition])}]")
        yield draft.edit(f"assume that {condition}", loss=f"it refuses inputs unless {condition}")


def of_library(run: RunRecord, place: Place) -> Iterator[Edit]:
    """The options that the library's file at that place reads, given where the user configures the model."""
    for library, keywords in _LIBRARY_OPTIONS.items():
        text = run.files.read(place.file) or b""
        for source in own_sources(run) if paths.installed_package(place.file) == library else ():
            calls = [
                each
                for each in walk(source.module, cst.Call)
                if source.qualified(each).startswith(f"{library}.")
            ]
            making = [
                each for each in calls if method(each).endswith(("Config", "from_pretrained", "from_config"))
            ]
            for name in (each for each in keywords if each.encode() in text):
                given = [each for each in calls if argument(each, name)] or making[-1:]
                for call, value in itertools.product(given, keywords[name]):
                    yield (
                        Draft(source)
                        .keyword(call, name, value)
                        .edit(f"pass {name}={value}, an option of {library}")
                    )


def written_ahead(run: RunRecord, site: experiment_pb2.ObservedSite, guards: Iterable[str]) -> Iterator[Edit]:
    """Where the model is made, give it what its first call would write, and those guards would then see change."""
    read = {name for guard in guards for name in re.findall(r"\w+", guard)}
    wanted = {name: value for name, value in site.written.items() if name.rpartition(".")[2] in read}
    for variable in dict.fromkeys(name.partition(".")[0] for name in wanted):
        lines = [
            re.sub(r"\.(\d+)\b", r"[\1]", name) + f" = {value}"
            for name, value in wanted.items()
            if name.startswith(f"{variable}.")
        ]
        for source in own_sources(run):
            assigned = [
                each for each in walk(source.module, cst.AssignTarget) if source.code(each.target) == variable
            ]
            for target in assigned[-1:]:
                draft = Draft(source).append(source.statement(target), "\n".join(lines))
                yield draft.edit(f"set {listed(lines)} ahead, as the first call would")
