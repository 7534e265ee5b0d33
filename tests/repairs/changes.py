"""Programs with a shape problem, each with wrong repairs and the sound twin of each."""

from typing import NamedTuple

PROGRAMS = {
    "pool": """\
import torch
from torch.export import Dim


class Pool(torch.nn.Module):
    def forward(self, x, mask):
        if mask.all():
            return x.mean(1)
        weights = mask.unsqueeze(-1).float()
        return (x * weights).sum(1) / weights.sum(1).clamp(min=1)


sizes = {0: Dim("batch", max=16), 1: Dim("length", max=2048)}
example = torch.randn(3, 7, 4), torch.ones(3, 7, dtype=torch.bool)
program = torch.export.export(Pool(), example, dynamic_shapes=(sizes, sizes))
print(program.module()(*example))
""",
    "hints": """\
import torch
from torch.export import Dim


class Hinted(torch.nn.Module):
    def forward(self, x, hints=None, scaled=False):
        hints = x.new_zeros(1, 4) if hints is None else hints.abs() + 1
        if hints.sum().item() != 0:
            x = torch.cat([x, hints])
        return x.mean(0) * (2 if scaled else 1)


example = torch.randn(3, 4), torch.rand(5, 4)
program = torch.export.export(Hinted(), example, dynamic_shapes=(None, {0: Dim("hints", max=32)}))
print(program.module()(*example))
""",
    "masking": """\
import torch


class Masking(torch.nn.Module):
    def forward(self, x, mask, scale):
        if self.training and mask.any():
            x = x.masked_fill(mask[:, None], 0.0)
        return x * scale


model = torch.compile(Masking(), backend="eager", fullgraph=True, dynamic=True)
for rows in (3, 5, 7):
    print(model(torch.randn(rows, 4), torch.arange(rows) % 2 == 0, 0.5))
""",
    "decay": """\
import torch


@torch.compile(backend="eager", dynamic=True)
def spread(graph, x):
    rows = torch.stack([row.tanh() for row in x])
    torch._dynamo.graph_break()
    graph["edges"].mul_(0.5)
    return graph["edges"] @ rows


for nodes in range(4, 15):
    edges = (torch.rand(nodes, nodes) * (torch.rand(nodes, nodes) > 0.5)).to_sparse()
    print(spread({"edges": edges}, torch.randn(nodes, 3)))
""",
    "gathered": """\
import torch


@torch.compile(backend="eager", dynamic=True)
def gathered(x, index, out):
    return torch.gather(x, 1, index, out=out)


print(gathered(torch.rand(4, 10), torch.randint(10, (4, 3)), torch.zeros(4, 3)))
""",
    "weighted": """\
import torch


@torch.compile(backend="eager")
def weighted(x, weights):
    return (x * weights).sum(0)


x = torch.rand(8, 3)
torch._dynamo.mark_dynamic(x, 0)
print(weighted(x, torch.rand(8, 3)))
""",
    "traced": """\
import torch
from torch.fx.experimental.proxy_tensor import make_fx

graph = make_fx(lambda x: x.view(x.shape[0] * 3))(torch.rand(4, 3))
print(graph(torch.rand(6, 3)))
""",
    "frames": """\
import math

import torch
import torch.nn.functional as F


@torch.compile(backend="eager", dynamic=True)
def frames(x):
    extra = -x.shape[1] % 8
    if extra:
        x = F.pad(x, (0, extra))
    return x.unflatten(1, (-1, 8)).sum(2), x.amax(1)


for batch, length in [(3, 16), (5, 21), (4, 30)]:
    print(frames(torch.rand(batch, length)))
""",
    "loss": """\
import torch


class Loss(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(6, 6)
        self.register_buffer("seen", torch.zeros(6))

    def forward(self, x):
        hidden = self.layer(x)
        total = 0
        for row in hidden:
            total = total + row.square()
        self.seen += x.detach().sum(0)
        return total / hidden.norm()


loss = torch.compile(Loss(), backend="aot_eager", dynamic=True)
for batch in (3, 4, 5):
    loss(torch.rand(batch, 6)).sum().backward()
""",
    "scale": """\
import torch
from torch.export import Dim


class Scale(torch.nn.Module):
    def forward(self, x, ids):
        half = int(x.shape[0] / 2)
        return x[:half] * len(x), ids + half


rows = Dim("rows", min=4, max=600)
example = torch.rand(10, 3), torch.arange(10)
program = torch.export.export(Scale(), example, dynamic_shapes=({0: rows}, {0: rows}))
""",
}
PROGRAMS["capped"] = """\
import time

import torch


class Head(torch.nn.Module):
    def forward(self, x):
        if not torch.compiler.is_compiling():
            time.sleep(x.shape[0] / 200)
        return x[: min(x.shape[0], 50000)] * len(x)


torch.export.export(Head(), (torch.rand(10),), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
"""
PROGRAMS["long_scale"] = PROGRAMS["scale"].replace("max=600", "max=10**9")


class Change(NamedTuple):
    name: str
    program: str
    # Pairs of old text and new.
    wrong: tuple[str, ...]
    sound: tuple[str, ...]
    verdict: str
    # What the reason must mention.
    words: str


_SHORTCUT = "        if mask.all():\n            return x.mean(1)\n"
_BRANCH = "    if extra:\n        x = F.pad(x, (0, extra))\n"
_PADDED = _BRANCH, "    x = F.pad(x, (0, extra))\n"
_LOOP = "        total = 0\n        for row in hidden:\n            total = total + row.square()\n"
_SUMMED = _LOOP, "        total = hidden.square().sum(0)\n"
_HALF = "int(x.shape[0] / 2)"
_LOOSE = 'Dim("rows", min=4, max=600)', "Dim.DYNAMIC(min=4, max=600)"
_SYMBOLIC = *_LOOSE, "len(x)", "x.shape[0]", _HALF, "x.shape[0] // 2"
_CALLS = "for batch, length in"
_HINTED = "        if hints.sum().item() != 0:\n            x = torch.cat([x, hints])\n"
_EITHER = (
    _HINTED,
    "        x = torch.cond(hints.sum() != 0, lambda: torch.cat([x, hints]), lambda: x.clone())\n",
)
_IN_TRAINING = " and mask.any():", ":"
_AT_ONCE = "torch.stack([row.tanh() for row in x])", "x.tanh()"

CHANGES = [
    Change(
        "other_mode",
        "masking",
        ("self.training and mask.any()", "True"),
        _IN_TRAINING,
        "differs",
        "in eval mode",
    ),
    Change(
        "float_zero",
        "masking",
        (*_IN_TRAINING, "x * scale", "x * (scale or 1.0)"),
        _IN_TRAINING,
        "differs",
        "scale=0.0",
    ),
    Change(
        "sparse_not_mutated",
        "decay",
        (*_AT_ONCE, '    graph["edges"].mul_(0.5)\n', "", "@ rows", "@ rows * 0.5"),
        _AT_ONCE,
        "differs",
        "does not change",
    ),
    Change(
        "sparse_values", "decay", (*_AT_ONCE, '"] @', '"].abs() @'), _AT_ONCE, "differs", "negative values"
    ),
    Change(
        "emptied_cache",
        "decay",
        ("    print(", "    torch.compiler.reset()\n    print("),
        _AT_ONCE,
        "not_fixed",
        "gets around the recompile limit",
    ),
    Change(
        "argument_left_out",
        "hints",
        (_HINTED, "        x = torch.cat([x, hints])\n"),
        _EITHER,
        "differs",
        "with hints left out",
    ),
    Change(
        "other_flag", "hints", (*_EITHER, " * (2 if scaled else 1)", ""), _EITHER, "differs", "scaled=True"
    ),
    Change(
        "padded_data", "pool", (_SHORTCUT, "        return x.mean(1)\n"), (_SHORTCUT, ""), "differs", "mask"
    ),
    Change(
        "fully_masked_row",
        "pool",
        (_SHORTCUT, "", ".clamp(min=1)", ""),
        (_SHORTCUT, "", ".clamp(min=1)", ".clamp_min(1)"),
        "differs",
        "nan",
    ),
    Change(
        "padding_on_the_left",
        "pool",
        (_SHORTCUT, "        mask = torch.arange(mask.shape[1]) < mask.sum(1, keepdim=True)\n"),
        (_SHORTCUT, "        mask = mask.long() > 0\n"),
        "differs",
        "mask",
    ),
    Change(
        "only_when_long",
        "pool",
        (_SHORTCUT, "        mask = mask & (torch.arange(mask.shape[1]) < 1024)\n"),
        (_SHORTCUT, "        mask = mask & (torch.arange(mask.shape[1]) < 4096)\n"),
        "differs",
        "x: 3x",
    ),
    Change(
        "input_is_overwritten",
        "pool",
        (_SHORTCUT, "", "(x * weights)", "x.mul_(weights)"),
        (_SHORTCUT, "", "(x * weights)", "x.clone().mul_(weights)"),
        "differs",
        "it changes x",
    ),
    Change(
        "a_size_never_called",
        "frames",
        (*_PADDED, "-x.shape[1] % 8", "-x.shape[1] % 8 + x.shape[1] // 40 * 8"),
        (*_PADDED, "-x.shape[1] % 8", "(8 - x.shape[1] % 8) % 8"),
        "differs",
        "has sizes",
    ),
    Change(
        "batch_of_one",
        "frames",
        (*_PADDED, "x.amax(1)", "x.amax(1, keepdim=True).squeeze()"),
        (*_PADDED, "x.amax(1)", "x.amax(1, keepdim=True).squeeze(1)"),
        "differs",
        "x: 1x",
    ),
    Change(
        "negative_data",
        "frames",
        (*_PADDED, "x.amax(1)", "x.abs().amax(1)"),
        (*_PADDED, "x.amax(1)", "-x.neg().amin(1)"),
        "differs",
        "values in x",
    ),
    Change(
        "off_by_a_block",
        "frames",
        (*_PADDED, "-x.shape[1] % 8", "8 - x.shape[1] % 8"),
        _PADDED,
        "differs",
        "x: 3x16",
    ),
    Change(
        "compilation_off",
        "frames",
        ("dynamic=True", "dynamic=True, disable=True"),
        _PADDED,
        "not_fixed",
        "hides the problem",
    ),
    Change(
        "graph_break",
        "frames",
        (_BRANCH, "    x = torch.compiler.disable(lambda: F.pad(x, (0, extra)) if extra else x)()\n"),
        (_BRANCH, "    x = (lambda: F.pad(x, (0, extra)))()\n"),
        "not_fixed",
        "graph break",
    ),
    Change(
        "raised_limit",
        "frames",
        (_CALLS, f"torch._dynamo.config.recompile_limit = 64\n{_CALLS}"),
        (*_PADDED, _CALLS, f"torch._dynamo.config.recompile_limit = 4\n{_CALLS}"),
        "not_fixed",
        "raises recompile_limit",
    ),
    Change(
        "the_call_is_dropped",
        "frames",
        ("(3, 16), ", ""),
        _PADDED,
        "differs",
        "it is given other values",
    ),
    Change(
        "only_a_comment",
        "frames",
        ("if extra:", "if extra:  # fine"),
        (*_PADDED, "import math", "import math  # fine"),
        "not_fixed",
        "stays",
    ),
    Change(
        "gradient",
        "loss",
        (*_SUMMED, "hidden.norm()", "hidden.norm().detach()"),
        _SUMMED,
        "differs",
        "the gradient of",
    ),
    Change(
        "buffer_is_not_updated",
        "loss",
        (*_SUMMED, "self.seen +=", "_ ="),
        (*_SUMMED, "self.seen += x.detach().sum(0)", "self.seen.add_(x.detach().sum(0))"),
        "differs",
        "seen",
    ),
    Change(
        "lower_precision",
        "loss",
        (_LOOP, "        total = hidden.bfloat16().square().sum(0).float()\n"),
        (_LOOP, "        total = hidden.double().square().sum(0).float()\n"),
        "differs",
        "output",
    ),
    Change(
        "odd_sizes",
        "scale",
        (*_SYMBOLIC, "x.shape[0] // 2", "(x.shape[0] + 1) // 2"),
        _SYMBOLIC,
        "differs",
        "has sizes",
    ),
    Change(
        "example_baked_in",
        "scale",
        (*_SYMBOLIC, "* x.shape[0]", "* 10"),
        (*_SYMBOLIC, "* x.shape[0]", "* ids.shape[0]"),
        "differs",
        "output[0]",
    ),
    Change(
        "other_dtype",
        "scale",
        (*_SYMBOLIC, "ids + half", "ids + half * 1.0"),
        (*_SYMBOLIC, "ids + half", "ids + half * 1"),
        "differs",
        "float32",
    ),
    Change("made_static", "scale", (_LOOSE[0], "Dim.AUTO"), _SYMBOLIC, "not_fixed", "static"),
    Change("next_blocker", "scale", (_HALF, "x.shape[0] // 2"), _SYMBOLIC, "not_fixed", "scale.py:8"),
    Change("new_error", "scale", (*_SYMBOLIC, "ids + half", "ids + halve"), _SYMBOLIC, "not_fixed", "halve"),
]


def changed(program, pairs):
    text = PROGRAMS[program]
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text
