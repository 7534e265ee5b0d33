"""Each of these programs meets one of the backend's choices, which the report must name."""

import pytest

import shapediag
from tests.harness import write

pytestmark = pytest.mark.slow

PRELUDE = """\
import torch
import torch.nn.functional as F
from torch.nn.attention.flex_attention import flex_attention

def run(function, *shapes, dynamic, train=False):
    for shape in shapes:
        x = torch.randn(shape, requires_grad=train)
        for dimension in dynamic:
            torch._dynamo.maybe_mark_dynamic(x, dimension)
        result = torch.compile(function)(x)
        if train:
            result.sum().backward()

weight = torch.randn(8, 3, 3, 3)
"""
ON_GPU = {
    "adaptive pooling": "lambda x: F.adaptive_avg_pool2d(x, 3), (2, 3, 7, 7), (2, 3, 8, 8), dynamic=[2]",
    "pooling with ceil_mode": "lambda x: F.avg_pool2d(x, 2, ceil_mode=True), (2, 3, 8, 6), (2, 3, 9, 6), dynamic=[2]",
    "the layout of a convolution's backward": (
        "lambda x: F.conv2d(x, weight), (2, 3, 8, 8), (2, 3, 9, 8), dynamic=[2], train=True"
    ),
    "flex_attention's decoding kernel": (
        "lambda x: flex_attention(x, x, x), (2, 2, 40, 64), (2, 2, 200, 64), dynamic=[2]"
    ),
    "the alignment of attention's inputs": (
        "lambda x: F.scaled_dot_product_attention(x, x, x), (2, 2, 16, 32), (2, 2, 16, 36), dynamic=[3]"
    ),
}
ON_CPU = {
    "a CPU sum's length": "lambda x: x.sum(), (100,), (5000,), dynamic=[0]",
    "the choice of CPU convolution kernel": (
        "lambda x: F.conv2d(x, weight[:, :, :1, :1]), (4, 3, 8, 8), (20, 3, 8, 8), dynamic=[0]"
    ),
}


@pytest.mark.parametrize(("cases", "simulate"), [(ON_GPU, "h100"), (ON_CPU, None)], ids=["h100", "cpu"])
def test_the_finding_names_the_choice_and_the_line(workdir, monkeypatch, cases, simulate):
    # torch picks a CPU convolution by the batch size only when it has one thread.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    write("choices.py", PRELUDE + "".join(f"run({case})\n" for case in cases.values()))
    result = shapediag.trace("choices.py", simulate=simulate)

    assert result.outcome == "ok"
    for line, name in enumerate(cases, PRELUDE.count("\n") + 1):
        told = [f"{each.title} {each.cause_note}" for each in result.findings if each.cause.line == line]
        assert any(name in each for each in told), (name, told)
