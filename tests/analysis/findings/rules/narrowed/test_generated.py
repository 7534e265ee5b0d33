"""Generated programs are exported and then called, and all that is said of them is compared with that."""

import random
from collections import Counter

import pytest
import torch
from torch.export import Dim

import shapediag
from tests.analysis.findings.rules.narrowed.calling import outcome
from tests.harness import write

pytestmark = pytest.mark.slow

# x is (batch, length), y is (batch, other), and n is x's length. {k} is small, and {c} near the lengths tried.
STEPS = [
    "x = x + 1",
    "x = x * y.sum(1, keepdim=True)",
    "x = x + TABLE[: x.shape[1]]",
    "x = x[:, ::{k}]",
    "x = x[:, :{c}]",
    "x = x[:, {k}:]",
    "x = torch.cat([x, y], 1)",
    "x = x.reshape(x.shape[0], -1, {k}).sum(2)",
    "x = x.reshape(-1, {k}).reshape(x.shape)",
    "x = F.pad(x, (0, -n % {k}))",
    "x = F.avg_pool1d(x[:, None], {k})[:, 0]",
    "x = F.conv1d(x[:, None], torch.ones(1, 1, {k}))[:, 0]",
    "x = x.t().contiguous().t()",
    "x = x * int(n // {k})",
    "x = sum(x for _ in range(n // {c} + 1))",
    "x = x * 2 if n > {c} else x + 1",
    "x = x * 2 if n % {k} else x + 1",
    "x = x * 2 if x.shape[0] * n == {c} else x + 1",
    "x = x * 2 if n >= y.shape[1] else x + 1",
    "x = x * 2 if x.shape[0] < {k} + 2 else x + 1",
    "assert n % {k} == 0",
    "torch._check(n <= {c} * 2)",
    "if n < {k} * 2:\n            raise ValueError('too short')",
]
HEAD = """\
import torch
import torch.nn.functional as F

TABLE = torch.arange(70.0)


class Model(torch.nn.Module):
    def forward(self, x, y):
"""
LIMITS = (8, 80, 12)


def declaration(generator, example):
    """dynamic_shapes, and the values that it declares for each of the three sizes, as far as they are tried."""
    declared, dims = [], []
    for name, value, limit in zip(("batch", "length", "other"), example, LIMITS, strict=True):
        low, high = generator.randint(1, value), generator.randint(value + 1, limit + 1)
        choices = [
            (Dim.DYNAMIC, range(1, limit + 1)),
            (Dim.AUTO, range(1, limit + 1)),
            (Dim.DYNAMIC(min=low, max=high), range(low, high + 1)),
            (Dim(name, min=low, max=high), range(low, high + 1)),
        ]
        if value % 2 == 0 and value > 2:
            choices.append((2 * Dim(f"half_{name}", min=2, max=high), range(4, 2 * high + 1, 2)))
            choices.append((2 * Dim(f"half_{name}", max=high), range(2, 2 * high + 1, 2)))
        dim, values = generator.choice(choices)
        dims.append(dim)
        declared.append(values)
    return ({0: dims[0], 1: dims[1]}, {0: dims[0], 1: dims[2]}), declared


def exported(generator, folder):
    """A model, its program, its declared sizes and its recording; None if it does not run or does not export."""
    steps = [generator.choice(STEPS) for _ in range(generator.randint(1, 4))]
    lines = [step.format(k=generator.randint(2, 4), c=generator.choice([12, 20, 36])) for step in steps]
    text = (
        HEAD
        + "".join(f"        n = x.shape[1]\n        {line}\n" for line in lines)
        + "        return x, y + 1\n"
    )
    path, scope = write(folder / "model.py", text), {}
    exec(compile(text, path, "exec"), scope)
    example = generator.randint(2, 5), generator.choice([12, 24, 25, 36, 48]), generator.randint(6, 10)
    shapes, declared = declaration(generator, example)
    options = generator.choice(
        [{}, {}, {"strict": True}, {"prefer_deferred_runtime_asserts_over_guards": True}]
    )
    model = scope["Model"]()
    try:
        with shapediag.record(folder / "trace.sdtrace") as recording:
            program = torch.export.export(model, inputs(*example), dynamic_shapes=shapes, **options)
    except Exception:
        return None
    torch.export.save(program, folder / "model.pt2")
    return model, program.module(), declared, recording, example


def inputs(batch, length, other):
    return torch.ones(batch, length), torch.ones(batch, other)


def test_what_is_said_of_exports_agrees_with_calling_them(tmp_path):
    generator, seen, wrong = random.Random(12), Counter(), []
    for number in range(160):
        folder = tmp_path / str(number)
        if (made := exported(generator, folder)) is None:
            continue
        model, program, declared, recording, example = made
        sources = {"trace": recording, "pt2": shapediag.load(folder / "model.pt2")}
        seen["programs"] += 1
        for _ in range(16):
            call = [
                generator.choice([was, generator.randint(1, limit)])
                for was, limit in zip(example, LIMITS, strict=True)
            ]
            real = outcome(program, *inputs(*call))
            seen["sizes"] += 1
            for name, source in sources.items():
                trial = source.try_sizes(x=(call[0], call[1]), y=(call[0], call[2]))
                verdict = "unchecked" if trial.unchecked else trial.verdict
                seen[name, verdict] += 1
                if real in {
                    "accepted": ("refused", "raises"),
                    "rejected": ("runs",),
                    "unchecked": ("refused",),
                }.get(verdict, ()):
                    wrong.append((folder, name, call, verdict, real))
        calls = [[generator.choice(values) for values in declared] for _ in range(100)]
        lost = [
            each
            for each in calls
            if outcome(program, *inputs(*each)) == "refused" and outcome(model, *inputs(*each)) == "runs"
        ]
        seen["narrowed"] += bool(lost)
        if lost and recording.clean:
            wrong.append((folder, "reads as clean", lost[0]))
        for finding in (each for each in recording.findings if each.kind == "narrowed"):
            call = [
                finding.witness.get(name, was)
                for name, was in zip(("x.shape[0]", "x.shape[1]", "y.shape[1]"), example, strict=True)
            ]
            seen["warnings"] += 1
            seen["warnings that eager refuses too"] += outcome(model, *inputs(*call)) != "runs"
            if outcome(program, *inputs(*call)) == "runs":
                wrong.append((folder, "the witness runs", call))

    print(dict(seen), *wrong, sep="\n")
    assert not wrong
    assert seen["sizes"] >= 1000
    assert seen["narrowed"] >= 20
    assert seen["trace", "unknown"] + seen["pt2", "unknown"] <= seen["sizes"] // 25
    assert seen["warnings that eager refuses too"] <= seen["warnings"] // 10
