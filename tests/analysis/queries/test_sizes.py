"""What `sizes` says that a graph accepts."""

import pytest
import torch

import shapediag
from tests.analysis.queries.programs import broken, marked, pinned, windowed
from tests.harness import ROOT


def dimensions(graph):
    return {each.name: each for each in graph.dimensions}


def limits(dimension):
    return {each.text: (each.origin, each.location.source.strip()) for each in dimension.limits}


def test_ranges_and_multiples_come_with_their_lines(recorded):
    rows, columns = recorded(windowed, torch.ones(4, 24)).sizes().compiles[0].dimensions

    assert (rows.name, rows.min, rows.max, rows.basis) == ("x.shape[0]", 2, 15, "proved")
    assert limits(rows)["x.shape[0] <= 15"] == ("user", "if x.shape[0] < 16:")
    assert limits(rows)["x.shape[0] >= 2"][0] == "zero_one"
    assert (columns.min, columns.HasField("max"), columns.step, columns.remainder) == (8, False, 8, 0)
    assert limits(columns)["x.shape[1] % 8 == 0"] == ("user", "if x.shape[1] % 8 == 0:")


def test_equalities_and_leftover_conditions(recorded):
    def joined(x, y, z):
        return (x + y).sum() + z.sum() if x.shape[0] * x.shape[1] < 100 else z

    (graph,) = recorded(joined, (torch.ones(4, 6), torch.ones(6), torch.ones(4))).sizes().compiles
    sizes = dimensions(graph)

    assert (sizes["y.shape[0]"].equals, sizes["y.shape[0]"].max) == ("x.shape[1]", 49)
    assert [each.origin for each in sizes["z.shape[0]"].limits] == ["duck_sizing"]
    assert [(each.origin, each.text.endswith("< 100")) for each in graph.conditions] == [("user", True)]


def test_a_guard_that_follows_from_another_is_implied_only_when_that_is_proved(recorded):
    def twice(x):
        x = x + 1 if x.shape[0] % 4 == 0 else x
        return x * 2 if x.shape[0] % 24 == 0 else x

    recording = recorded(twice, torch.ones(48))

    def labels(sizes):
        return {each.text: (each.status, each.basis) for each in sizes.compiles[0].guards}

    assert labels(recording.sizes())["x.shape[0] % 4 == 0"] == ("implied", "proved")
    assert labels(recording.sizes())["x.shape[0] % 24 == 0"] == ("binding", "proved")
    hurried = recording.sizes(time_limit=0)
    assert labels(hurried)["x.shape[0] % 4 == 0"] == ("unknown", "unknown")
    assert "ran out of time" in hurried.caveats[0]


def test_a_specialized_size_names_the_operator(recorded):
    rows = recorded(pinned, torch.ones(4, 9)).sizes().compiles[0].dimensions[0]

    assert (rows.min, rows.max, rows.specialized) == (4, 4, True)
    assert limits(rows) == {"x.shape[0] == 4": ("operator", "return x * torch.ones(4, 1)")}


def test_a_declared_range(recorded):
    x = marked(6, 3, mark=torch._dynamo.mark_dynamic, min=3, max=40)
    rows, columns = recorded(lambda x: x + 1, x, dynamic=None).sizes().compiles[0].dimensions

    assert (rows.min, rows.max, {each.origin for each in rows.limits}) == (3, 40, {"declaration"})
    assert (columns.min, columns.max, columns.specialized, columns.limits[0].origin) == (
        3,
        3,
        False,
        "static",
    )


def test_a_graph_break_and_a_cut_trace_are_pointed_out(recorded, cut_short):
    recording = recorded(broken, torch.ones(6))
    first, second = recording.sizes().compiles

    assert "graph break" in first.notes[0]
    assert (second.function, dimensions(second)["y.shape[0]"].step) == ("broken (after a graph break)", 2)
    assert not cut_short(recording).sizes().complete


@pytest.mark.slow
def test_botnet_comes_down_to_three_ranges(workdir):
    pytest.importorskip("timm")
    (graph,) = shapediag.trace(ROOT / "benchmarks/workloads/botnet.py").sizes().compiles
    dynamic = [each for each in graph.dimensions if each.min != each.max]

    assert [(each.min, each.max) for each in dynamic] == [(2, 15), (241, 256), (241, 256)]
    lines = [each.limits[-1].location.source for each in dynamic]
    assert ["self.conv(x)" in lines[0], "H ==" in lines[1], "W ==" in lines[2]] == [True] * 3
    assert [each.status for each in graph.guards].count("binding") == 3
    assert {each.basis for each in graph.guards} == {"proved"}
