"""Wrong repairs of many kinds are rejected, and the sound twin of each is accepted."""

import contextlib
import functools

import pytest

from shapediag_server.experiments.verdicts import Judge
from tests.harness import write
from tests.repairs.changes import CHANGES, PROGRAMS, changed
from tests.repairs.trying import trials_of


@pytest.fixture(scope="module")
def verdict(tmp_path_factory):
    with contextlib.ExitStack() as stack:

        @functools.lru_cache(maxsize=1)
        def judge_of(program):
            stack.close()
            script = tmp_path_factory.mktemp(program) / f"{program}.py"
            write(script, PROGRAMS[program])
            runner, original = stack.enter_context(trials_of(script))
            return script, runner, Judge(runner, original)

        @functools.cache
        def verdict_on(program, pairs):
            script, runner, judge = judge_of(program)
            files = judge.original.files.but({str(script): changed(program, pairs).encode()})
            with contextlib.closing(runner.start(files).wait()) as run:
                return judge.verify(run, judge.original.problems)

        yield verdict_on


@pytest.mark.verdicts
@pytest.mark.parametrize("change", CHANGES, ids=lambda each: each.name)
def test_a_wrong_repair_is_rejected(verdict, change):
    wrong = verdict(change.program, change.wrong)

    assert wrong.verdict == change.verdict, wrong
    assert change.words in wrong.reason


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES, ids=lambda each: each.name)
def test_its_sound_twin_is_accepted(verdict, change):
    sound = verdict(change.program, change.sound)

    assert (sound.verdict, sound.safety) == ("verified", "safe"), sound
    assert sound.calls_agreed > 10


@pytest.mark.slow
def test_a_repair_that_narrows_a_declared_range_is_unsafe_and_says_what_it_loses(verdict):
    sound = next(each.sound for each in CHANGES if each.name == "odd_sizes")

    found = verdict("scale", (*sound, "max=600", "max=100"))

    assert (found.verdict, found.safety) == ("verified", "unsafe")
    assert "x.shape[0] == " in found.losses[0]


@pytest.mark.slow
def test_a_narrower_range_is_unsafe_even_if_no_lost_call_can_be_made(verdict):
    sound = next(each.sound for each in CHANGES if each.name == "odd_sizes")

    found = verdict(
        "long_scale", ('Dim("rows", min=4, max=10**9)', "Dim.DYNAMIC(min=4, max=10**8)", *sound[2:])
    )

    assert (found.verdict, found.safety) == ("verified", "unsafe")
    assert "declares fewer values of x.shape[0]" in found.losses[0]


@pytest.mark.verdicts
def test_a_failure_that_comes_back_with_the_second_size_is_a_loss(verdict):
    found = verdict("gathered", (", dynamic=True", ""))

    assert (found.verdict, found.safety) == ("verified", "unsafe")
    assert found.losses[0].startswith("it refuses x.shape[0] == 8: TorchRuntimeError")


@pytest.mark.slow
def test_a_marked_size_is_varied_although_the_program_makes_one_call(verdict):
    found = verdict("weighted", ('"eager"', '"eager", dynamic=True'))

    assert (found.verdict, found.safety) == ("verified", "safe")
    assert "x.shape[0] from 0 to" in found.checked[0]


@pytest.mark.slow
def test_a_program_that_only_traces_is_not_said_to_compile_less(verdict):
    assert verdict("traced", ("* 3))", '* 3), tracing_mode="symbolic")')).verdict == "unknown"


@pytest.mark.slow
def test_a_dropped_limit_that_no_call_passes_is_not_verified(verdict):
    found = verdict("capped", ("[: min(x.shape[0], 50000)]", "", "len(x)", "x.shape[0]"))

    assert found.verdict == "unknown" and "limit of 50000" in found.reason
