"""Compares `try_sizes` with real torch on random programs.

python -m tests.analysis.queries.random_programs [PROGRAMS [FIRST_SEED]]
"""

import contextlib
import itertools
import random
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import torch

import shapediag
from shapediag_server.symbolic import parse
from shapediag_server.symbolic.solving import passes

CALLS_PER_PROGRAM, RANGES_PER_PROGRAM = 16, 3
DENSE = {
    "contiguous": lambda a, b: torch.ones(a, b),
    "transposed": lambda a, b: torch.ones(b, a).t(),
    "transposed copy": lambda a, b: torch.empty_strided((a, b), (1, max(a, 1))).fill_(1),
    "view": lambda a, b: torch.ones(a * b).view(a, b),
}
SPARSE = {
    "slice": lambda a, b: torch.ones(a + 2, b)[2:],
    "every other": lambda a, b: torch.ones(a, 2 * b)[:, ::2],
    "expanded": lambda a, b: torch.ones(1, b).expand(a, b),
}
# Each leaves t with two dimensions.
OPERATIONS = [
    "t = t[{k}:]",
    "t = t[:, : -{k}]",
    "t = t[:, ::{k}]",
    "t = t[: {e}]",
    "t = t.t()",
    "t = t.reshape(-1, t.shape[0])",
    "t = t.contiguous().view(t.shape[0] * t.shape[1], 1)",
    "t = t[:, : t.shape[1] // {k} * {k}].reshape(-1, {k})",
    "t = torch.cat([t, t], 1)",
    "t = t + y.sum()",
    "t = t[:, :1] * y[: t.shape[0], None]",
    "t = F.conv1d(t[:, None], torch.ones(1, 1, {k}), stride={j}, padding=1)[:, 0]",
    "t = F.conv2d(t[None, None], torch.ones(1, 1, 2, {k}), stride={j})[0, 0]",
    "t = F.max_pool1d(t[None], {k}, ceil_mode=True)[0]",
    "t = F.pad(t, (0, -t.shape[1] % {k}))",
    "t = F.interpolate(t[None], scale_factor=1.5)[0]",
]


def _number(rng, depth):
    if depth == 0:
        return rng.choice(["x.shape[0]", "x.shape[1]", "t.shape[0]", "t.shape[1]", "y.shape[0]", "n"])
    a, b, k = _number(rng, depth - 1), _number(rng, rng.randrange(depth)), rng.randint(2, 7)
    return rng.choice([
        f"({a} % {k})", f"({a} // {k})", f"({a} % -{k})", f"({a} // -{k})", f"({k} - {a})", f"({a} - {b})",
        f"({a} + {b})", f"({a} * {b})", f"min({a}, {k + 5})", f"max({a}, {b})", f"abs({a} - {k})",
        f"({a} % ({b} - {k}))", f"({a} // ({b} - {k}))", f"math.ceil({a} / {k})",
    ])  # fmt: skip


def source(rng):
    lines = ["t = x"]
    for _ in range(rng.randint(1, 4)):
        if rng.random() < 0.5:
            operation = rng.choice(OPERATIONS)
            lines.append(operation.format(k=rng.randint(2, 4), j=rng.randint(1, 3), e=_number(rng, 1)))
        else:
            right = rng.choice([0, 1, -1, rng.randint(2, 30), _number(rng, 0)])
            test = (
                f"{_number(rng, rng.randint(1, 2))} {rng.choice(['==', '!=', '<', '>', '<=', '>='])} {right}"
            )
            lines += [f"if {test}:", "    t = t * 2"]
    body = "".join(f"    {line}\n" for line in [*lines, "return t.sum() + y.sum() + n"])
    return f"import math, torch\nimport torch.nn.functional as F\ndef f(x, y, n):\n{body}"


@dataclass
class Tally:
    verdicts: Counter = field(default_factory=Counter)
    ranges: Counter = field(default_factory=Counter)
    wrong: list = field(default_factory=list)
    programs: int = 0


def reused(compiled, arguments):
    try:
        with torch.compiler.set_stance("fail_on_recompile"):
            compiled(*arguments)
    except RuntimeError as error:
        if "Detected recompile" in str(error):
            return False
        # Otherwise the graph was reused, and one of its operators refused these sizes.
    return True


def _described(sizes, call):
    """Whether the plain form that `sizes` prints admits a call."""
    values = dict(zip(["x.shape[0]", "x.shape[1]", "y.shape[0]", "n"], call, strict=True))
    for graph in (each for each in sizes.compiles if each.dimensions):
        limits = [limit for each in graph.dimensions for limit in each.limits] + list(graph.conditions)
        verdicts = {passes(parse(limit.text), values) for limit in limits}
        if False not in verdicts:
            in_range = all(
                (not each.HasField("min") or each.min <= values[each.name])
                and (not each.HasField("max") or values[each.name] <= each.max)
                and values[each.name] % each.step == each.remainder
                for each in graph.dimensions
            )
            return None if None in verdicts else in_range
    return False


def compare(seed, folder, tally):
    rng, scope = random.Random(seed), {}
    text = source(rng)
    (path := Path(folder) / f"program_{seed}.py").write_text(text)
    exec(compile(text, path, "exec"), scope)
    layout = rng.choice(["contiguous"] * 6 + [*DENSE, *SPARSE])
    mode = rng.choice(["dynamic", "dynamic", "automatic", "marked"])

    def arguments(call):
        return (DENSE | SPARSE)[layout](*call[:2]), torch.ones(call[2]), call[3]

    def near(call):
        changed = list(call)
        for index in rng.sample(range(4), rng.choice([1, 1, 1, 2, 4])):
            choices = [
                call[index] + rng.randint(-4, 4),
                call[index] * 2,
                rng.randint(2, 40),
                rng.choice(call),
            ]
            changed[index] = rng.choice([*choices, *choices, rng.randint(0, 2), rng.randint(-9, 9)])
        return [*map(abs, changed[:3]), changed[3]]

    calls = [[rng.randint(4, 24), rng.randint(4, 24), rng.randint(4, 30), rng.randint(-5, 12)]]
    calls += [near(calls[0]) for _ in range(rng.choice([0, 0, 1, 2]) + (mode == "automatic"))]
    try:
        for call in calls:
            scope["f"](*arguments(call))
    except (RuntimeError, ZeroDivisionError):
        return
    torch.compiler.reset()
    backend = rng.choice(["eager", "eager", "aot_eager"])
    compiled = torch.compile(scope["f"], backend=backend, fullgraph=True, dynamic=mode == "dynamic" or None)
    exclusion = "automatic_dynamic_exclusion_guard"
    settings = {exclusion: rng.random() < 0.5} if hasattr(torch._dynamo.config, exclusion) else {}
    with torch._dynamo.config.patch(settings), shapediag.record(path.with_suffix(".sdtrace")) as recording:
        for call in calls:
            x, y, n = arguments(call)
            if mode == "marked":
                torch._dynamo.maybe_mark_dynamic(x, rng.choice([[0], [1], [0, 1]]))
            # A program that torch cannot compile is a case too.
            with contextlib.suppress(torch._dynamo.exc.TorchDynamoException, ZeroDivisionError):
                compiled(x, y, n)
    tally.programs += 1
    sizes = recording.sizes()
    for _ in range(CALLS_PER_PROGRAM):
        call = near(rng.choice(calls))
        trial = recording.try_sizes(x=call[:2], y=call[2:3], n=call[3])
        was_reused = reused(compiled, arguments(call))
        tally.verdicts[trial.verdict] += 1
        about = f"seed {seed}, {layout}, {mode}, compiled for {calls}, tried {call}: {trial.reason}"
        if trial.verdict != "unknown" and was_reused != (trial.verdict == "accepted"):
            tally.wrong.append(f"verdict: {about}")
        if layout == "contiguous" and _described(sizes, call) not in (None, was_reused):
            tally.wrong.append(f"plain form: {about}")
        nearest = {each.name: list(each.sizes) for each in trial.functions[0].nearest}
        if nearest and not reused(compiled, arguments(nearest["x"] + nearest["y"] + nearest["n"])):
            tally.wrong.append(f"nearest {nearest}: {about}")
    for lows in (near(rng.choice(calls)) for _ in range(RANGES_PER_PROGRAM)):
        spans = [range(each, each + rng.randint(1, 3)) for each in lows]
        trial = recording.try_sizes(x=spans[:2], y=spans[2:3], n=spans[3])
        tally.ranges[trial.verdict] += 1
        all_reused = all(reused(compiled, arguments(each)) for each in itertools.product(*spans))
        if trial.verdict != "unknown" and all_reused != (trial.verdict == "accepted"):
            tally.wrong.append(f"ranges: seed {seed}, {layout}, {mode}, compiled for {calls}: {trial.reason}")


def run(programs, folder, first_seed=0):
    tally, seed = Tally(), first_seed
    while tally.programs < programs:
        compare(seed, folder, tally)
        seed += 1
    return tally


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        result = run(int(sys.argv[1]) if sys.argv[1:] else 150, scratch, *map(int, sys.argv[2:3]))
    print(*result.wrong, sep="\n")
    total = sum(result.verdicts.values())
    print(f"{result.programs} programs, {total} pairs: {dict(result.verdicts)}, {len(result.wrong)} wrong")
    print(f"{result.ranges.total()} ranges: {dict(result.ranges)}")
    sys.exit(bool(result.wrong))
