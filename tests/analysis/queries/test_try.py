"""`try_sizes` against real torch."""

import contextlib

import pytest
import torch

import shapediag
from tests.analysis.queries import random_programs
from tests.analysis.queries.programs import broken, marked, plain, windowed


def verdict(recording, *arguments, **sizes):
    """The verdict on some sizes, once torch has agreed with it on real arguments of those sizes."""
    answer = recording.try_sizes(**sizes).verdict
    assert answer == ("accepted" if random_programs.reused(recording.compiled, arguments) else "rejected")
    return answer


def test_random_programs(tmp_path):
    tally = random_programs.run(8, tmp_path, first_seed=1000)

    assert tally.wrong == []
    assert min(tally.verdicts["accepted"], tally.verdicts["rejected"]) > 20


@pytest.mark.slow
def test_many_random_programs(tmp_path):
    tally = random_programs.run(150, tmp_path)

    assert tally.wrong == []
    assert tally.verdicts["unknown"] < 0.02 * tally.verdicts.total()


def test_a_refusal_gives_every_failed_guard_and_the_nearest_size(recorded):
    (trial,) = recorded(windowed, torch.ones(4, 24)).try_sizes(x=(20, 17)).functions

    assert {(each.text, each.values) for each in trial.refusals[0].failed} == {
        ("x.shape[0] <= 15", "x.shape[0] is 20"),
        ("x.shape[1] % 8 == 0", "x.shape[1] is 17"),
    }
    assert [(each.name, list(each.sizes)) for each in trial.nearest] == [("x", [15, 16])]


def test_any_cached_graph_may_accept(recorded):
    recording = recorded(plain, torch.ones(1, 8), torch.ones(5, 8), dynamic=None)

    assert verdict(recording, torch.ones(1, 8), x=(1, 8)) == "accepted"
    assert verdict(recording, torch.ones(9, 8), x=(9, 8)) == "accepted"
    assert verdict(recording, torch.ones(0, 8), x=(0, 8)) == "rejected"
    assert verdict(recording, torch.ones(5, 9), x=(5, 9)) == "rejected"


def test_inputs_that_are_not_named_follow_those_that_they_are_tied_to(recorded):
    recording = recorded(lambda x, y, z: x + y + z.sum(), (torch.ones(4, 6), torch.ones(6), torch.ones(3)))

    (trial,) = recording.try_sizes(x=(9, 7)).functions

    assert {each.name: list(each.sizes) for each in trial.call} == {"x": [9, 7], "y": [7], "z": [3]}
    assert (trial.followers, "y=7" in trial.reason) == (["y"], True)
    assert verdict(recording, torch.ones(9, 7), torch.ones(7), torch.ones(3), x=(9, 7)) == "accepted"
    assert verdict(recording, torch.ones(4, 8), torch.ones(8), torch.ones(3), y=(8,)) == "accepted"
    assert verdict(recording, torch.ones(9, 7), torch.ones(6), torch.ones(3), x=(9, 7), y=(6,)) == "rejected"


@pytest.mark.parametrize(("named", "sizes"), [("ids", [5, 9, 14]), ("past", [3, 5, 8]), ("mask", [3, 9, 5])])
def test_a_sum_follows_its_parts_and_no_part_follows_the_sum(recorded, named, sizes):
    recording = recorded(
        lambda ids, past, mask: torch.cat([past, ids]) * mask, (torch.ones(3), torch.ones(9), torch.ones(12))
    )

    (trial,) = recording.try_sizes({named: 5}).functions

    assert {each.name: each.sizes[0] for each in trial.call} == dict(
        zip(["ids", "past", "mask"], sizes, strict=True)
    )
    assert verdict(recording, *map(torch.ones, sizes), **{named: 5}) == trial.verdict


def test_a_multiple_follows_either_way(recorded):
    recording = recorded(lambda x, y: x.repeat(2) + y, (torch.ones(3), torch.ones(6)))

    assert verdict(recording, torch.ones(5), torch.ones(10), x=5) == "accepted"
    assert verdict(recording, torch.ones(7), torch.ones(14), y=14) == "accepted"
    assert recording.try_sizes(y=15).verdict == "rejected"


def test_what_the_caller_does_not_pass_stays(recorded):
    table = torch.ones(6)
    recording = recorded(lambda x: x + table, torch.ones(4, 6))

    assert verdict(recording, torch.ones(4, 7), x=(4, 7)) == "rejected"


def test_a_tie_that_a_recorded_call_broke_is_none(recorded):
    calls = [(torch.ones(4), torch.ones(size)) for size in (4, 6)]
    recording = recorded(lambda x, y: x.sum() + y.sum(), *calls)

    assert recording.try_sizes(x=9).functions[0].followers == []


def test_ranges_are_accepted_if_each_call_in_them_is(recorded):
    recording = recorded(windowed, torch.ones(4, 24), torch.ones(5, 17))

    assert recording.try_sizes("x=2..15x2..100000").verdict == "accepted"
    assert recording.try_sizes(x=(range(2, 16), 16)).functions[0].compile == "0/0"
    for ranges, outside in (("x=1..15x2..512", {1}), ("x=2..32x2..512", set(range(16, 33)))):
        (trial,) = recording.try_sizes(ranges).functions
        assert (trial.verdict, trial.call[0].sizes[0] in outside) == ("rejected", True)
        assert not random_programs.reused(recording.compiled, [torch.ones(*trial.call[0].sizes)])


def test_one_call_deep_inside_the_ranges_is_found(recorded):
    recording = recorded(
        lambda x, y: x + y if x.numel() == 29 * 401 else x - y, (torch.ones(4, 6), torch.ones(6))
    )

    (trial,) = recording.try_sizes("x=2..32x2..512").functions

    assert trial.verdict == "rejected"
    assert [list(each.sizes) for each in trial.call] == [[29, 401], [401]]
    assert recording.try_sizes("x=2..28x2..512").verdict == "accepted"


def test_ranges_are_unknown_where_one_call_would_be(recorded):
    recording = recorded(broken, torch.ones(6))

    assert recording.try_sizes("x=4..9").verdict == "unknown"
    assert recording.try_sizes("x=1..9").verdict == "rejected"
    for wrong, problem in (("x=9..2", "empty"), ({"x": range(0, 9, 2)}, "step"), ("x=2..", "x=1..32x17")):
        with pytest.raises(shapediag.Error, match=problem):
            recording.try_sizes(wrong)


def test_an_int_that_an_older_graph_fixed(recorded):
    recording = recorded(lambda x, n: x * n, (torch.ones(1), 3), (torch.ones(5), 4), dynamic=None)

    assert verdict(recording, torch.ones(1), 3, x=(1,), n=3) == "accepted"
    assert verdict(recording, torch.ones(1), 4, x=(1,), n=4) == "rejected"
    assert verdict(recording, torch.ones(7), -2, x=(7,), n=-2) == "accepted"


@pytest.mark.parametrize(
    "make",
    [
        lambda *sizes: torch.ones(sizes).to(memory_format=torch.channels_last),
        lambda a, b, c, d: torch.ones(a, c, b, d).transpose(1, 2),
        lambda a, b, c, d: torch.ones(a * b, c * d).view(a, b, c, d),
        lambda a, b, c, d: torch.ones(a, b, c, d + 9)[..., 1 : d + 1],
    ],
    ids=["channels_last", "transposed", "view", "slice"],
)
def test_strides_follow_the_recorded_layout(recorded, make):
    recording = recorded(plain, make(2, 3, 4, 5))

    assert verdict(recording, make(6, 9, 7, 8), x=(6, 9, 7, 8)) == "accepted"
    assert verdict(recording, make(6, 9, 1, 8), x=(6, 9, 1, 8)) == "rejected"


def test_a_guard_on_a_slices_stride_is_unknown(recorded):
    def strided(x):
        return x + 1 if x.stride(0) == 20 else x - 1

    recording = recorded(strided, torch.ones(4, 20)[:, :6])

    assert recording.try_sizes(x=(9, 6)).verdict == "accepted"
    assert recording.try_sizes(x=(4, 7)).verdict == "unknown"


def test_a_guard_that_divides_by_zero_fails(recorded):
    recording = recorded(lambda x: x + 1 if x.shape[0] % (x.shape[1] - 3) == 0 else x - 1, torch.ones(4, 5))

    assert verdict(recording, torch.ones(4, 3), x=(4, 3)) == "rejected"


def test_an_unbacked_size_may_be_one_and_is_checked_inside_the_graph(recorded):
    def checked(x):
        torch._check(x.shape[0] % 5 == 1)
        return x + 1

    recording = recorded(checked, marked(6, mark=torch._dynamo.decorators.mark_unbacked), dynamic=None)

    assert verdict(recording, torch.ones(1), x=(1,)) == "accepted"
    assert recording.try_sizes(x=(7,)).verdict == "rejected"
    with pytest.raises((RuntimeError, AssertionError)), torch.compiler.set_stance("fail_on_recompile"):
        recording.compiled(torch.ones(7))


def test_graphs_for_other_flags_are_not_mistaken_for_this_call(recorded):
    def flagged(x, small):
        return x + 1 if (x.shape[0] < 10 if small else x.shape[0] >= 10) else x - 1

    recording = recorded(flagged, (torch.ones(4), True), (torch.ones(40), False))

    assert recording.try_sizes(x=(50,)).verdict == "accepted"
    assert recording.try_sizes(x=(5,)).verdict == "unknown"
    assert recording.try_sizes(x=(5,), within="0/0").verdict == "accepted"
    assert recording.try_sizes(x=(1,)).verdict == "rejected"


def test_what_follows_a_graph_break_is_unknown(recorded):
    recording = recorded(broken, torch.ones(6))

    assert recording.try_sizes(x=(7,)).verdict == "unknown"
    assert verdict(recording, torch.ones(6), x=(6,)) == "accepted"
    assert verdict(recording, torch.ones(1), x=(1,)) == "rejected"


def test_functions_that_disagree_must_be_told_apart(tmp_path):
    torch.compiler.reset()
    with shapediag.record(tmp_path / "two.sdtrace") as recording:
        for function in (plain, windowed):
            torch.compile(function, backend="eager", dynamic=True)(torch.ones(4, 24))

    assert recording.try_sizes(x=(4, 17)).verdict == "unknown"
    assert recording.try_sizes(x=(4, 17), within="plain").verdict == "accepted"
    assert recording.try_sizes(x=(4, 16)).verdict == "accepted"


def test_a_failed_compile_leaves_no_graph(tmp_path):
    torch.compiler.reset()
    with contextlib.suppress(RuntimeError), shapediag.record(tmp_path / "failed.sdtrace") as recording:
        torch.compile(lambda x: x + torch.ones(5), backend="eager", dynamic=True)(torch.ones(4))

    trial = recording.try_sizes(x=(4,))
    assert (trial.verdict, "the compile failed" in trial.reason) == ("rejected", True)


def test_no_refusal_is_certain_when_graphs_may_be_missing(recorded, cut_short, tmp_path):
    recording = recorded(windowed, torch.ones(4, 24))
    with shapediag.record(tmp_path / "later.sdtrace") as later:
        recording.compiled(torch.ones(4, 17))

    assert cut_short(recording).try_sizes(x=(4, 17)).verdict == "unknown"
    assert later.try_sizes(x=(4, 16)).verdict == "unknown"


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program(tmp_path, strict):
    class Doubled(torch.nn.Module):
        def forward(self, x, y):
            return torch.cat([x, x]) + y

    rows = torch.export.Dim("rows", max=30)
    with shapediag.record(tmp_path / "export.sdtrace") as recording:
        program = torch.export.export(
            Doubled(),
            (torch.ones(6), torch.ones(12)),
            dynamic_shapes=({0: rows}, {0: 2 * rows}),
            strict=strict,
        ).module()

    assert recording.try_sizes(x=(9,), y=(18,)).verdict == "accepted"
    program(torch.ones(9), torch.ones(18))
    for x, y in ((31, 62), (9, 19)):
        assert recording.try_sizes(x=(x,), y=(y,)).verdict == "rejected"
        with pytest.raises((RuntimeError, AssertionError)):
            program(torch.ones(x), torch.ones(y))
    assert recording.try_sizes(x=(1,), y=(2,)).verdict == "unknown"


def test_a_wrong_name_or_rank_lists_the_inputs(recorded):
    recording = recorded(lambda x, ys: x + ys[0], (torch.ones(4, 6), [torch.ones(6)]))

    assert recording.try_sizes({"x": "3x9", "ys[0]": [9]}).verdict == "accepted"
    for wrong, problem in (
        ({"z": (4,)}, "named z"),
        ({"x": (4,)}, "2 dimensions, not 1"),
        ({"x": (-1, 6)}, "negative"),
    ):
        with pytest.raises(shapediag.Error, match=rf"{problem}; <lambda> has x=4x6 and ys\[0\]=6"):
            recording.try_sizes(wrong)
    with pytest.raises(shapediag.Error, match="it is a Tensor"):
        recording.try_sizes(x=torch.ones(4, 6))
