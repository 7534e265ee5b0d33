"""Edits are tried inside a paused process, and the general search makes them from what eager mode showed."""

import contextlib
from pathlib import Path

import pytest

import shapediag
from shapediag_proto.v1 import job_pb2
from shapediag_server.experiments import gains
from shapediag_server.experiments.screening import Differs, Screens
from shapediag_server.repairs.candidates import Candidates
from shapediag_server.repairs.handover import handover
from tests.harness import write
from tests.repairs.trying import trials_of

pytestmark = pytest.mark.processes

TWO_SLICES = """\
import torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("first", torch.rand(2, 8, 3))
        self.register_buffer("second", torch.rand(2, 8, 3))

    def forward(self, x):
        a = self.first[:, : x.shape[0]]
        b = self.second[:, : x.shape[0]]
        return a * x + b

torch.export.export(Net(), (torch.rand(4, 3),), dynamic_shapes=({0: torch.export.Dim("n", max=8)},))
"""

TESTS = Path(__file__).parent.parent
COMPILED = """\
import torch
def make(length):
    return torch.ones(length, 2)
@torch.compile(backend="aot_eager", dynamic=False)
def positions(x):
    steps = torch.tensor(list(range(x.shape[0])))
    return x * steps[:, None]
for length in (3, 4, 5):
    positions(make(length))
"""
SCALED = """\
import torch
@torch.compile(backend="eager", dynamic=True)
def scaled(x, scale):
    return x * 2 if scale > 1.25 else x
for scale in (0.5, 1.5):
    scaled(torch.ones(3), scale)
"""
EXPORTED = """\
import torch
from torch.export import Dim
class First(torch.nn.Module):
    def forward(self, x):
        return x[:6].sum(0)
def main():
    rows = Dim("rows", max=40)
    torch.export.export(First(), (torch.ones(4, 3),), dynamic_shapes=({0: rows},))
main()
"""


@contextlib.contextmanager
def screens_of(folder, text):
    write(script := folder / "main.py", text)
    with trials_of(script, fix=job_pb2.FixTask(max_trials=1)) as (runner, run):
        yield runner, Screens(run)


def screen(screens, *pairs):
    path = screens.run.observation.entry
    text = screens.run.files.read(path).decode()
    for old, new in pairs:
        text = text.replace(old, new)
    return screens.screen(screens.run.files.but({path: text.encode()}))


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    with screens_of(tmp_path_factory.mktemp("compiled"), COMPILED) as found:
        yield found


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    with screens_of(tmp_path_factory.mktemp("exported"), EXPORTED) as found:
        yield found


def test_code_and_options_are_changed_and_taken_back_with_no_new_run(compiled):
    runner, screens = compiled
    dynamic, arange = ("False", "True"), ("torch.tensor(list(range(x.shape[0])))", "torch.arange(x.shape[0])")

    both, only_option, neither = screen(screens, dynamic, arange), screen(screens, dynamic), screen(screens)

    assert [each.observation.graphs for each in (both, only_option, neither)] == [1, 3, 3]
    assert only_option.problems[0].cause.place.line == 6
    assert runner.launcher.started == 1


def test_an_edit_that_changes_nothing_is_told_from_the_first_compiles(compiled):
    screens, path = compiled[1], compiled[1].run.observation.entry

    def files(text):
        return screens.run.files.but({path: text.encode()})

    mended = COMPILED.replace("False", "True").replace(
        "torch.tensor(list(range(x.shape[0])))", "torch.arange(x.shape[0])"
    )

    assert screens.changes_nothing(files(COMPILED.replace("x * steps", "x.clone() * steps")))
    assert not screens.changes_nothing(files(mended))


def test_a_finding_of_a_screening_is_at_its_line_in_the_new_source(compiled):
    found = screen(compiled[1], ("False", "True"), ("    steps =", "    x = x + 0\n    steps ="))

    place = found.problems[0].cause.place
    assert place.line == 7 and "steps =" in place.source


def test_a_screening_has_no_source_of_an_earlier_one(workdir):
    with screens_of(workdir, EXPORTED) as (_, screens):
        screen(screens, ("        return x[:6]", "        x = x + 0\n        return x[:6]"))

        assert "x[:6]" in screens.unchanged.problems[0].cause.place.source


def test_an_edit_that_changes_a_result_is_not_compiled(compiled):
    with pytest.raises(Differs, match="before the change"):
        screen(compiled[1], ("x * steps", "x + steps"))


@pytest.mark.parametrize("pair", [("(length, 2)", "(5, 2)"), ("(3, 4, 5)", "(3,)")])
def test_an_edit_outside_the_compiled_code_is_left_to_a_whole_run(compiled, pair):
    assert screen(compiled[1], pair) is None


def test_a_declaration_in_a_function_that_has_returned_is_made_again(exported):
    found = screen(exported[1], ("max=40", "max=5"))

    assert exported[1].unchanged.failed and not found.failed
    assert [each.max for each in found.sites["export First 1"].declared] == [5]


def test_the_general_search_finds_a_spelling_that_keeps_the_range(exported):
    _, screens = exported

    def passes(edit):
        with contextlib.suppress(Differs):
            found = screens.screen(screens.run.files.but(edit.files))
            return found and not gains.repair_targets(found)

    candidates = Candidates("", general_only=True)
    first = next(edit for _, edit in candidates.others(screens.run, screens, has_fix=False) if passes(edit))

    assert "index_select(0, torch.arange(torch.sym_min(x.shape[0], 6)" in first.words
    assert not candidates.faults


@pytest.mark.slow
def test_a_rewrite_that_clears_one_line_is_tried_first_on_the_next(workdir):
    write("main.py", TWO_SLICES)

    answer = shapediag.fix("main.py")

    assert ["index_select" in each.change for each in answer.fixes[0].steps] == [True, True]
    assert not [
        each.change for each in answer.tried if "self.second" in each.change and "narrow(" in each.change
    ]


def test_a_handover_has_the_line_and_sizes_on_both_sides(exported):
    run = exported[1].run

    found = handover(run, run.problems[0], "")

    assert found.lines[0].line == 5
    assert found.conditions[0].holds["x.shape[0]"] < 6 <= found.conditions[0].fails["x.shape[0]"]


def test_a_handover_gives_no_whole_numbers_for_a_float(workdir):
    with screens_of(workdir, SCALED) as (_, screens):
        found = handover(screens.run, gains.repair_targets(screens.run)[0], "")

    assert found.conditions and not any(each.holds or each.fails for each in found.conditions)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("grid_rotary", "without the cache"),
        ("packed_rotary", "dynamic=True"),
        ("pair_attention_op", "new_empty"),
        ("force_field", "tracing_mode"),
        ("canvas_overlay", "index tensors"),
        ("leaky_recurrence", "scan"),
        ("patch_buckets", "torch.ceil"),
        ("proposal_head", "one turn"),
        ("pyramid_pop", "== 1 else 2"),
        ("int_attribute_tried_last", "allow_unspec_int_on_nn_module"),
        ("padded_blocks", "backed_size_oblivious"),
        ("frame_denoiser", "leave_result = self.leave(merged)"),
        ("stereo_packer", "% 2 == 0"),
        ("flat_view", "declare cells as Dim.DYNAMIC"),
        ("recording_backend", "only the tensors"),
        ("nested_cache_declaration", "dynamic_shapes"),
        ("static_export_not_in_trace", "x.shape[0]"),
    ],
)
def test_it_is_repaired(name, words):
    repair = shapediag.fix(TESTS / "repairs/programs" / f"{name}.py")

    (fix,) = repair.fixes
    assert fix.safety == "safe" and words in fix.steps[0].change + fix.diff


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "words", "loss"),
    [("road_smoother", "to_dense", "dense"), ("token_reducer", "contiguous", "its backward pass raises")],
)
def test_it_is_repaired_at_a_loss(name, words, loss):
    repair = shapediag.fix(TESTS / "repairs/programs" / f"{name}.py", unsafe=True)

    (fix,) = repair.fixes
    assert fix.safety == "unsafe" and words in fix.diff and loss in fix.verification.losses[0]


@pytest.mark.slow
def test_a_size_in_place_of_data_comes_with_its_check(tmp_path):
    with screens_of(tmp_path, (TESTS / "repairs/programs/padded_attention.py").read_text()) as (_, screens):
        edits = [edit for _, edit in Candidates("", general_only=False).likely(screens.run, screens)]

    texts = [text.decode() for edit in edits for text in edit.files.values()]
    fitted = [each for each in texts if "arange(frames.shape[1])" in each]
    assert fitted and all("torch._check(lengths.max().item() == frames.shape[1])" in each for each in fitted)


@pytest.mark.slow
def test_what_the_first_call_writes_is_set_ahead_through_the_users_variable(tmp_path):
    with screens_of(tmp_path, (TESTS / "repairs/programs/written_in_wrapper.py").read_text()) as (_, screens):
        edits = [edit for _, edit in Candidates("", general_only=False).likely(screens.run)]

    texts = [text.decode() for edit in edits for text in edit.files.values()]
    assert any("head = Head()\nhead.config.kind = 'double'\n" in text for text in texts)
