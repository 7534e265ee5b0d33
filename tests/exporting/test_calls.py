"""What is derived from a module's calls, and what the loaded export then does."""

import collections
import dataclasses
import enum
import math
import threading
import time

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from shapediag_proto.errors import Error
from shapediag_server.exporting.session import Failed
from tests.exporting.in_process import exported, module_of

rand, slow = torch.rand, pytest.mark.slow
Pair = collections.namedtuple("Pair", "total rows")


@dataclasses.dataclass(frozen=True)
class Batch:
    points: torch.Tensor
    weights: torch.Tensor
    scale: float = 2.0


class Mode(enum.Enum):
    SUM, MEAN = "sum", "mean"


class History:
    def __init__(self):
        self.rows, self.count = None, 0

    def add(self, x):
        self.rows = x if self.rows is None else torch.cat([self.rows, x], 1)
        self.count += x.shape[1]


def inputs(answer):
    return [each for call in answer.calls for each in call.inputs]


def ranges(answer):
    return {each.name: (each.min, each.max or None, each.step) for each in answer.calls[0].sizes}


@pytest.mark.parametrize(
    "count",
    [
        lambda n: math.ceil(n / 3),
        pytest.param(lambda n: math.floor(n * 0.7), marks=slow),
        pytest.param(lambda n: round(n / 2), marks=slow),
        pytest.param(lambda n: abs(n - 9), marks=slow),
        pytest.param(lambda n: torch.sym_sum([n, n, 3]), marks=slow),
    ],
)
def test_arithmetic_that_torch_cannot_save_stays_dynamic(tmp_path, count):
    model = module_of(lambda self, x: self.mix(x) * count(x.shape[0]), mix=nn.Linear(3, 2))

    answer, loaded, _ = exported(lambda: model(rand(4, 3)), tmp_path)

    assert (answer.verdict, answer.calls[0].programs) == ("exported", 1)
    for x in (rand(n, 3) for n in range(1, 14)):
        assert_close(loaded(x), model(x))


@slow
@pytest.mark.parametrize(
    "count",
    [
        lambda n: math.ceil(n * 0.07),
        lambda n: math.floor(n * 0.7),
        lambda n: round(n / 2),
        lambda n: math.floor(torch.sym_sqrt(n)),
        lambda n: math.ceil(n * 0.07 - 1e-9) + math.floor(n * 0.7 + 1e-9),
        lambda n: math.ceil(n / 2) + math.floor(n * 1.99999999),
    ],
)
def test_onnx_rounds_sizes_as_python_does(tmp_path, count):
    model = module_of(lambda self, x: self.mix(x) * count(x.shape[0]), mix=nn.Linear(3, 2))

    _, loaded, _ = exported(lambda: model(rand(10, 3)), tmp_path, "net.onnx")

    for x in (rand(n, 3) for n in (5, 7, 90, 100, 700)):
        assert_close(loaded(x), model(x), rtol=2e-4, atol=1e-3)


@slow
def test_onnx_rounds_sizes_as_python_does_inside_a_branch(tmp_path):
    def scaled(x):
        return x * (math.ceil(x.shape[0] * 0.07) + math.floor(x.shape[0] * 0.7 + 1e-9))

    model = module_of(
        lambda self, x: torch.cond(x.sum() > 0, scaled, lambda y: -y, (self.mix(x).abs(),)),
        mix=nn.Linear(3, 2),
    )

    _, loaded, _ = exported(lambda: model(rand(10, 3)), tmp_path, "net.onnx")

    for x in (rand(n, 3) for n in (5, 100, 700)):
        assert_close(loaded(x), scaled(model.mix(x).abs()), rtol=2e-4, atol=1e-3)


def test_a_batch_of_one_is_free_and_equal_sizes_stay_apart(tmp_path):
    model = module_of(lambda self, source, target: self.mix(source) @ target.mT, mix=nn.Linear(5, 5))

    answer, loaded, script = exported(lambda: model(rand(1, 5, 5), rand(1, 5, 5)), tmp_path)

    assert inputs(answer) == ["source: batch x length x 5", "target: batch x target_length x 5"]
    assert (
        answer.verdict == "exported"
        and len(script.splitlines()) < 70
        and "shapediag" not in script.split('"""')[2]
    )
    source, target = rand(3, 2, 5), rand(3, 9, 5)
    assert_close(loaded(source, target=target), model(source, target))


@slow
def test_a_multiple_with_an_offset_is_found_from_one_call(tmp_path):
    model = module_of(lambda self, frames, audio: frames + audio[:, 1:].unflatten(1, (-1, 3)).sum(2))

    answer, loaded, _ = exported(lambda: model(rand(2, 7), rand(2, 22)), tmp_path)

    assert inputs(answer) == ["frames: batch x length", "audio: batch x (3 * length + 1)"]
    frames, audio = rand(1, 40), rand(1, 121)
    assert_close(loaded(frames, audio), model(frames, audio))


@slow
def test_sizes_that_come_apart_only_through_a_reshape_stay_together(tmp_path):
    model = module_of(
        lambda self, x, memory: self.mix(x) @ memory.reshape(x.shape[0], -1, 4).mT, mix=nn.Linear(4, 4)
    )

    _, loaded, _ = exported(lambda: model(rand(2, 5, 4), rand(2, 30, 4)), tmp_path)

    x, memory = rand(17, 5, 4), rand(17, 30, 4)
    assert_close(loaded(x, memory), model(x, memory))


@slow
def test_a_slow_model_is_varied_at_small_sizes_and_exported_at_its_own(tmp_path):
    large_calls = []

    def forward(self, x):
        if not torch.compiler.is_exporting() and min(x.shape[1:]) > 300:
            large_calls.append(x.shape)
            time.sleep(0.06)
        return self.scale * (x.sum(2) if x.shape[1] > 500 else x.mean(2)).squeeze(0)

    model = module_of(forward, scale=nn.Parameter(torch.ones(())))
    answer, loaded, script = exported(lambda: model(rand(2, 640, 640)), tmp_path)

    assert set(ranges(answer).values()) == {(1, None, 1)} and len(large_calls) < 50
    assert "640" in script.partition("Program(")[2].partition(")")[0]
    for x in (rand(3, 700, 9), rand(1, 650, 800)):
        assert_close(loaded(x), model(x))


def test_a_branch_that_another_program_serves_is_not_named_as_a_limit(tmp_path):
    def forward(self, x):
        y = self.mix(x) if x.shape[0] > 8 else -self.mix(x)
        return y if x.shape[0] > 2 else y * 2

    model = module_of(forward, mix=nn.Linear(3, 3))
    answer, loaded, _ = exported(lambda: model(rand(5, 3)), tmp_path)

    assert answer.verdict == "narrowed"
    assert [each.cause.source.strip() for each in answer.findings] == [
        "return y if x.shape[0] > 2 else y * 2"
    ]
    assert "the first program needs batch <= 8" in answer.notes[0]
    with pytest.raises(ValueError, match=r"needs batch >= 3, or batch >= 9"):
        loaded(rand(2, 3))


def test_with_no_time_left_only_the_programs_own_calls_get_a_program(tmp_path):
    model = module_of(lambda self, x: self.mix(x) if x.shape[0] > 8 else -self.mix(x), mix=nn.Linear(3, 3))

    answer, loaded, _ = exported(lambda: model(rand(5, 3)), tmp_path, deadline=time.monotonic())

    assert (answer.verdict, answer.calls[0].programs) == ("narrowed", 1)
    assert_close(loaded(x := rand(7, 3)), model(x))


def test_a_position_table_ends_the_range(tmp_path):
    model = module_of(
        lambda self, x: x + self.positions(torch.arange(x.shape[1])), positions=nn.Embedding(300, 4)
    )

    answer, loaded, _ = exported(lambda: model(rand(2, 9, 4)), tmp_path)

    assert ranges(answer) == {"batch": (1, None, 1), "length": (1, 300, 1)}
    assert_close(loaded(x := rand(5, 300, 4)), model(x))


@slow
def test_a_limit_that_holds_only_for_other_small_sizes_is_none(tmp_path):
    model = module_of(lambda self, x: self.mix(x) if x.shape[1] > 16 else -x, mix=nn.Linear(3, 3))

    answer, _, _ = exported(lambda: model(rand(2, 5, 3)), tmp_path)

    assert ranges(answer)["length"] == (1, None, 1)


@slow
def test_sizes_go_in_the_steps_that_eager_mode_needs(tmp_path):
    model = module_of(
        lambda self, x: x + nn.functional.interpolate(nn.functional.avg_pool2d(x, 8), scale_factor=8)
    )

    answer, loaded, _ = exported(lambda: model(rand(1, 3, 32, 32)), tmp_path)

    assert ranges(answer)["height"] == ranges(answer)["width"] == (8, None, 8)
    assert_close(loaded(x := rand(2, 3, 72, 16)), model(x))


@slow
def test_the_state_of_an_lstm_has_its_batch_second(tmp_path):
    cell = nn.LSTMCell(3, 4)
    model = module_of(lambda self, x, state: self.cell(x, (state[0][0], state[1][0])), cell=cell)

    _, loaded, _ = exported(lambda: model(rand(1, 3), (rand(1, 1, 4), rand(1, 1, 4))), tmp_path)

    x, state = rand(6, 3), (rand(1, 6, 4), rand(1, 6, 4))
    assert_close(loaded(x, state), model(x, state))


@slow
@pytest.mark.parametrize("output", ["out.pt2", "out.onnx"])
def test_each_side_of_a_branch_gets_a_program(tmp_path, output):
    model = module_of(
        lambda self, x: self.mix(x).cumsum(1) if x.shape[1] > 16 else -self.mix(x), mix=nn.Linear(3, 3)
    )

    answer, loaded, _ = exported(lambda: model(rand(2, 5, 3)), tmp_path, output)

    assert (answer.verdict, answer.calls[0].programs) == ("exported", 2)
    for length in (1, 16, 17, 90):
        assert_close(loaded(x := rand(3, length, 3)), model(x))


@slow
def test_a_size_of_one_that_the_graph_gets_wrong_has_its_own_program(tmp_path):
    model = module_of(lambda self, x: self.head(x).squeeze(), head=nn.Linear(3, 1))

    _, loaded, _ = exported(lambda: model(rand(4, 3)), tmp_path)

    for batch in (1, 7):
        assert_close(loaded(x := rand(batch, 3)), model(x))


@pytest.mark.parametrize("output", ["out.pt2", pytest.param("out.onnx", marks=slow)])
def test_an_object_is_changed_in_place_as_the_module_changes_it(tmp_path, output):
    def forward(self, x, history):
        history.add(self.mix(x))
        return Pair(history.rows.sum(1) / history.count, history)

    model = module_of(forward, mix=nn.Linear(3, 3))

    def decode(function, batch, lengths):
        history = History()
        return [function(torch.ones(batch, each, 3), history) for each in lengths], history

    _, loaded, _ = exported(lambda: decode(model, 2, (4, 1, 1)), tmp_path, output)

    (wanted, theirs), (got, ours) = (decode(each, 5, (9, 1, 1, 1)) for each in (model, loaded))
    assert_close([each.total for each in got], [each.total for each in wanted])
    assert ours.count == theirs.count and got[-1].rows is ours and type(got[0]) is Pair


@slow
def test_dataclasses_enums_and_optional_arguments(tmp_path):
    def forward(self, batch, bias=None, *, mode=Mode.SUM):
        return getattr(batch.points * batch.weights[:, None] * batch.scale, mode.value)(0) + (
            0 if bias is None else bias
        )

    model = module_of(forward)

    def program():
        model(Batch(rand(4, 3), rand(4)))
        model(Batch(rand(6, 3), rand(6)), rand(3), mode=Mode.MEAN)

    _, loaded, _ = exported(program, tmp_path)

    batch, bias = Batch(rand(11, 3), rand(11)), rand(3)
    assert_close(loaded(batch, None), model(batch))
    assert_close(loaded(batch, bias=bias, mode=Mode.MEAN), model(batch, bias, mode=Mode.MEAN))
    with pytest.raises(ValueError, match=r"batch.scale is 3.0, and was exported as 2.0"):
        loaded(Batch(rand(4, 3), rand(4), 3.0))


@slow
def test_numbers_that_vary_are_inputs(tmp_path):
    model = module_of(lambda self, x, start, gain: (x + torch.arange(start, start + x.shape[1])) * gain)

    _, loaded, _ = exported(lambda: [model(rand(2, 4), start, start / 7) for start in (3, 8, 20)], tmp_path)

    assert_close(loaded(x := rand(3, 6), 111, 0.25), model(x, 111, 0.25))


@slow
def test_a_float_that_decides_a_branch_gets_a_program_for_each_value(tmp_path):
    model = module_of(lambda self, x, heat: x / heat if heat > 0 else x.round())

    _, loaded, _ = exported(lambda: [model(rand(2, 4), heat) for heat in (0.0, 0.7)], tmp_path)

    for heat in (0.0, 0.7):
        assert_close(loaded(x := rand(3, 6), heat), model(x, heat))
    with pytest.raises(ValueError, match=r"heat is 0\.5"):
        loaded(x, 0.5)


@slow
def test_a_size_that_the_code_pins_is_told_with_its_line(tmp_path):
    model = module_of(lambda self, x: sum(x[:, at] * at for at in range(x.shape[1])))

    answer, loaded, _ = exported(lambda: [model(rand(2, length)) for length in (5, 8)], tmp_path)

    assert answer.verdict == "narrowed" and answer.calls[0].narrowings[0].reason == "it needs length == 5"
    assert "range(x.shape[1])" in answer.findings[0].cause.source
    assert_close(loaded(x := rand(9, 8)), model(x))
    with pytest.raises(ValueError, match="needs length == 5"):
        loaded(rand(2, 6))


def test_nothing_that_differs_is_kept(tmp_path):
    model = module_of(lambda self, x: x + torch.compiler.is_exporting())

    with pytest.raises(Failed, match="differs from eager mode at one of the program's own calls"):
        exported(lambda: model(rand(4)), tmp_path)


@slow
def test_what_a_module_remembers_in_an_attribute_is_not_baked_in(tmp_path):
    def forward(self, x):
        self.calls += 1
        return x * self.calls

    model = module_of(forward, calls=0)

    with pytest.raises(Failed, match="differs from eager mode"):
        exported(lambda: model(rand(4)), tmp_path)


@slow
def test_a_buffer_that_changes_goes_on_changing(tmp_path):
    model = module_of(lambda self, x: x + self.total.add_(1), total=nn.Buffer(torch.zeros(())))

    _, loaded, _ = exported(lambda: model(rand(4)), tmp_path)

    assert [float(loaded(torch.zeros(6))[0]) for _ in range(2)] == [2, 3]


@slow
def test_attention_with_a_masked_row_is_right_in_onnx(tmp_path):
    model = module_of(lambda self, x, mask: nn.functional.scaled_dot_product_attention(x, x, x, mask))
    x, mask = rand(2, 2, 5, 4), torch.ones(5, 5).tril(-1).bool()

    _, loaded, _ = exported(lambda: model(x, mask), tmp_path, "out.onnx")

    assert_close(loaded(x, mask), model(x, mask))


@slow
@pytest.mark.parametrize("call", [lambda f, given: f(given), lambda f, given: f(None, **given)])
def test_another_order_is_refused_where_it_matters(tmp_path, call):
    model = module_of(lambda self, parts, **more: torch.cat([*(parts or more).values()]))
    u, v = rand(3), rand(5)

    _, loaded, _ = exported(lambda: call(model, {"u": u, "v": v}), tmp_path)

    assert_close(call(loaded, {"u": v, "v": u}), torch.cat([v, u]))
    with pytest.raises(ValueError, match=r"\['v', 'u'\]"):
        call(loaded, {"v": v, "u": u})


def test_another_dtype_is_refused(tmp_path):
    model = module_of(lambda self, x: x / 255 if x.dtype == torch.uint8 else x * 1.0)

    _, loaded, _ = exported(lambda: model(rand(3)), tmp_path)

    with pytest.raises(ValueError, match="float32"):
        loaded(torch.ones(3, dtype=torch.uint8))


@slow
def test_a_rare_size_that_a_guard_refuses_is_found(tmp_path):
    model = module_of(lambda self, x: x * 2 if x.shape[0] != 750 else -x)

    answer, _, _ = exported(lambda: model(rand(3)), tmp_path)

    assert (answer.verdict, dict(answer.calls[0].narrowings[0].sizes)) == ("narrowed", {"length": 750})


@slow
@pytest.mark.parametrize("output", ["out.pt2", "out.onnx"])
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_an_rnn_takes_any_length(tmp_path, kind, output):
    model = kind(3, 4, batch_first=True).eval()

    _, loaded, _ = exported(lambda: model(rand(2, 7, 3)), tmp_path, output)

    assert_close(loaded(x := rand(1, 30, 3)), model(x))


@slow
@torch.no_grad()
def test_an_encoder_gives_zeros_at_padding_as_its_fast_path_does(tmp_path):
    model = nn.TransformerEncoder(
        nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 2, nn.LayerNorm(8)
    ).eval()

    def call(function, batch, length):
        padding = torch.arange(length) >= length - torch.arange(batch)[:, None]
        return function(torch.ones(batch, length, 8).cumsum(2).sin(), src_key_padding_mask=padding)

    _, loaded, _ = exported(lambda: call(model, 2, 6), tmp_path)

    assert_close(call(loaded, 5, 19), call(model, 5, 19))


@slow
def test_autocast_is_kept(tmp_path):
    model = module_of(lambda self, x: self.mix(x), mix=nn.Linear(3, 3))
    call = torch.autocast("cpu", torch.bfloat16)(lambda x: model(x))

    _, loaded, _ = exported(lambda: call(rand(4, 3)), tmp_path)

    assert_close(loaded(x := rand(7, 3)), call(x))


@slow
def test_sizes_can_be_narrowed_and_fixed(tmp_path):
    model, task = (
        nn.Linear(3, 3),
        {"static": ["input.shape[0]"], "ranges": [{"name": "length", "low": 8, "high": 20}]},
    )

    answer, loaded, _ = exported(lambda: model(rand(2, 5, 3)), tmp_path, **task)

    assert (answer.verdict, ranges(answer)) == ("exported", {"length": (8, 20, 1)})
    assert_close(loaded(x := rand(2, 20, 3)), model(x))
    for sizes in ((3, 9, 3), (2, 21, 3)):
        with pytest.raises((AssertionError, RuntimeError)):
            loaded(rand(sizes))


def test_a_call_that_raises_is_not_one_to_export(tmp_path):
    model = nn.Linear(3, 3)

    def program():
        with pytest.raises(RuntimeError):
            model(rand(2, 5))
        model(rand(2, 3))

    assert inputs(exported(program, tmp_path)[0]) == ["input: batch x 3"]


def test_a_loss_is_no_candidate_and_a_submodule_can_be_chosen(tmp_path):
    model = nn.Sequential(collections.OrderedDict(body=nn.Linear(3, 4), head=nn.Linear(4, 2)))

    def program():
        nn.MSELoss()(model(rand(5, 3)), rand(5, 2))

    answer, loaded, _ = exported(program, tmp_path, module="head")

    assert inputs(answer) == ["input: batch x 4"]
    assert_close(loaded(x := rand(9, 4)), model.head(x))


FIRST, SECOND = nn.Linear(3, 3), nn.Bilinear(3, 3, 1)


@pytest.mark.parametrize(
    ("program", "task", "words"),
    [
        (lambda: rand(3).sum(), {}, "calls no torch.nn.Module"),
        (
            lambda: SECOND(FIRST(rand(3)), rand(3)),
            {},
            "several modules; choose one with --module: Linear, Bilinear",
        ),
        (lambda: FIRST(rand(3)), {"module": "Decoder"}, "no module Decoder; it calls Linear"),
        (lambda: FIRST(rand(2, 3)), {"static": ["rows"]}, "no free size rows; the names are batch"),
        (
            lambda: module_of(lambda self, x: self.a(x), a=FIRST).forward(rand(3)),
            {},
            "never that module itself",
        ),
        (
            lambda: module_of(lambda self, x, held: x)(rand(3), {"lock": threading.Lock()}),
            {},
            r"held\['lock'\] is a _thread.lock",
        ),
        (lambda: module_of(lambda self, x: x.numpy())(rand(3)), {}, "its output is a numpy.ndarray"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, program, task, words):
    with pytest.raises(Error, match=words):
        exported(program, tmp_path, **task)
