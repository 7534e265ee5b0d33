"""What compiles after Dynamo has finished with a graph, and so under none of its guards."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.cover.exploration import Exploration

# By the kinds of ProbeSample.compiled_late.
_WORDS = {
    "specialization": "a specialization of mark_dynamic(specialize_on=)",
    "backward": "a backward graph",
    "aot_autograd": "with AOTAutograd outside Dynamo",
}


def notes(explored: Exploration) -> Iterator[str]:
    for call, kinds in explored.compiled_late.items():
        # A training call compiles a backward beside its graph, which needs no note.
        makes_graph = call in explored.made_by.values()
        if told := [_WORDS[each] for each in kinds if each != "backward" or not makes_graph]:
            yield f"call {call} compiles {listed(told)}"


def depending_on_order(explored: Exploration) -> Iterator[str]:
    """Doubts that remain though every request was run: another graph that accepts one may compile for it."""
    training = [step for each in explored.samples if each.runs_backward for step in each.calls]
    untrained = {label for step in training for label in step.accepting} - {step.text for step in training}
    for label, graph in explored.session.graphs.items():
        specializes = any(
            each.specializing.get(label, 0) & ~explored.refused for each in explored.chart.visits
        )
        if (specializes or label in untrained) and not _is_superseded(explored, label):
            what = "a specialization" if specializes else "a backward graph"
            yield f"whether {graph.function} compiles {what} may depend on the order of the requests"


def unaccounted(explored: Exploration) -> Iterator[str]:
    """Doubts about the requests that were not run."""
    for label in explored.chart.unread_specializations:
        function = explored.session.graphs[label].function
        yield f"it is not known which requests match the specialize_on of a size in {function}"
    training = {each.point for each in explored.samples if each.runs_backward}
    for call, kinds in explored.compiled_late.items():
        if "aot_autograd" in kinds:
            yield "it compiles with AOTAutograd outside Dynamo, where no guard says for which requests"
        if "specialization" in kinds and training and explored.calls[call - 1] not in training:
            yield f"call {call} compiles a specialization, and only other requests run a backward pass"


def _is_superseded(explored: Exploration, label: str) -> bool:
    """Whether a newer graph accepts all that this one does.

    torch tries the newest or the latest used graph first. So an older one gets ahead of a newer one only
    through a call that the newer one turns away.
    """
    graphs, visits = explored.session.graphs, explored.chart.visits
    return any(
        all(not each.accepted.get(label, 0) & ~each.accepted.get(other, 0) for each in visits)
        for other, graph in graphs.items()
        if graph.compile.id > graphs[label].compile.id
    )
