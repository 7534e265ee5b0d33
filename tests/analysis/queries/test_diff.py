"""`diff`, between recordings and against baseline files."""

import contextlib
import json

import pytest
import torch

import shapediag
from tests.harness import ROOT

CALLS = [(torch.ones(4, 16), torch.ones(16)), (torch.ones(4, 32), torch.ones(32))]
BASELINE = ROOT / "tests/fixtures/baseline-1.json"


def encode(tokens, bias):
    return tokens + bias


def guarded(tokens, bias):
    if tokens.shape[1] % 8 == 0:
        tokens = tokens * 2
    return (tokens + bias).view(4, -1) + torch.ones(tokens.shape[0], 1) * torch.ones(4, 1)


def swapped(bias, x):

    total = bias + x
    return total


def split(tokens, bias):
    total = tokens + bias
    torch._dynamo.graph_break()
    return total + 1


@pytest.fixture(scope="module")
def before(recorded):
    return recorded(encode, *CALLS)


@pytest.fixture(scope="module")
def after(recorded):
    return recorded(guarded, *CALLS)


def kinds(diff):
    return [(each.kind, each.regression) for each in diff.changes]


def test_a_new_guard_and_a_pinned_batch_are_caught_though_neither_recompiled(before, after):
    diff = after.diff(before)
    narrowings = {each.title: each for each in diff.changes if each.kind == "narrowed"}

    assert (diff.verdict, len(before.compiles), len(after.compiles)) == ("regressed", 1, 1)
    assert set(narrowings) == {"now needs tokens.shape[0] == 4", "now needs tokens.shape[1] % 8 == 0"}
    assert "% 8 == 0" in narrowings["now needs tokens.shape[1] % 8 == 0"].cause.source
    assert "torch.ones(4, 1)" in narrowings["now needs tokens.shape[0] == 4"].cause.source
    assert ("specialized", False) in kinds(diff)
    for change in narrowings.values():
        call = {each.name: each.sizes[:] for each in change.example}
        assert (before.try_sizes(call).verdict, after.try_sizes(call).verdict) == ("accepted", "rejected")


def test_the_reverse_is_no_regression(before, after):
    diff = before.diff(after)

    assert (diff.verdict, kinds(diff)) == ("changed", [("unspecialized", False), ("widened", False)])


def test_renamed_arguments_and_moved_lines_are_no_change(recorded, before):
    assert recorded(swapped, *CALLS).diff(before).verdict == "same"


def test_the_same_sizes_in_other_words_are_no_change(recorded):
    def halves(x):
        return x + 1 if x.shape[0] % 2 == 0 and x.shape[0] % 3 == 0 and x.shape[0] > 20 else x

    def sixths(x):
        return x + 1 if x.shape[0] // 6 * 6 == x.shape[0] and x.shape[0] >= 23 else x

    assert recorded(sixths, torch.ones(36)).diff(recorded(halves, torch.ones(36))).verdict == "same"


def test_a_new_graph_break_is_a_regression(recorded, before):
    diff = recorded(split, *CALLS).diff(before)

    assert kinds(diff) == [("added", True)]
    assert "graph_break" in diff.changes[0].cause.source
    assert before.diff(recorded(split, *CALLS)).verdict == "changed"


def test_more_compiles_for_the_same_sizes_are_a_regression(recorded):
    def scaled(x, double):
        return x * 2 if double else x + 1

    once = recorded(scaled, (torch.ones(4), True))
    twice = recorded(scaled, (torch.ones(4), True), (torch.ones(4), False))

    assert kinds(twice.diff(once)) == [("compiles", True)]


def test_a_narrowing_in_one_mode_is_not_hidden_by_another(recorded):
    def loose(x, training):
        return x * 2 if training else x + 1

    def strict(x, training):
        return x * 2 if training and x.shape[0] < 10 else x + 1

    calls = [(torch.ones(4), True), (torch.ones(4), False)]

    assert kinds(recorded(strict, *calls).diff(recorded(loose, *calls))) == [("narrowed", True)]


def test_a_new_failure_and_a_run_that_compiles_nothing(before, tmp_path):
    torch.compiler.reset()
    with contextlib.suppress(RuntimeError), shapediag.record(tmp_path / "failed.sdtrace") as failed:
        torch.compile(encode, backend="eager")(torch.ones(4, 16), torch.ones(15))
    with shapediag.record(tmp_path / "empty.sdtrace") as empty:
        pass

    assert kinds(failed.diff(before)) == [("failure", True), ("narrowed", True)]
    assert ("fixed", False) in kinds(before.diff(failed))
    assert kinds(empty.diff(before)) == [("removed", True)]
    assert empty.diff(empty).verdict == "unknown"


def test_an_incomplete_trace_never_passes(before, cut_short, tmp_path):
    assert cut_short(before).diff(before).verdict != "same"
    assert before.diff(cut_short(before)).verdict == "unknown"
    with pytest.raises(shapediag.Error, match="incomplete"):
        cut_short(before).save_baseline(tmp_path / "shapes.json")


def test_a_baseline_of_format_1_is_written_and_read(before, after, tmp_path):
    before.save_baseline(tmp_path / "shapes.json")

    assert json.loads((tmp_path / "shapes.json").read_text()) == json.loads(BASELINE.read_text())
    before.assert_baseline(BASELINE)
    with pytest.raises(AssertionError, match=r"(?s)% 8 == 0.*used to be accepted"):
        after.assert_baseline(BASELINE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_saved_on_windows(before, tmp_path, encoding):
    (tmp_path / "shapes.json").write_text(BASELINE.read_text(), encoding=encoding, newline="\r\n")

    assert before.diff(tmp_path / "shapes.json").verdict == "same"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"shapediag_baseline": 1', '"shapediag_baseline": 2', "format 2"),
        ('"shapediag_baseline": 1,', "", "not a baseline"),
        ('"compiles"', '<<<<<<< HEAD\n"compiles"', "not a baseline"),
        ('"accepts"', '"acepts"', "acepts"),
        (">= 2", ">= >", "not an expression"),
        ("=4x16", "=wide", "tokens=wide"),
    ],
)
def test_a_damaged_baseline_is_refused(before, tmp_path, old, new, message):
    (tmp_path / "shapes.json").write_text(BASELINE.read_text().replace(old, new))

    with pytest.raises(shapediag.Error, match=message):
        before.diff(tmp_path / "shapes.json")
