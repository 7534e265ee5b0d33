"""How often `export` is right at unseen sizes on architectures drawn at random, beside torch's own two ways."""

import argparse
import contextlib
import logging
import multiprocessing
import os
import runpy
import shutil
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path
from statistics import median

import timm  # noqa: F401
import torch
import transformers.modeling_utils  # noqa: F401
from torch.export import AdditionalInputs, Dim
from torch.utils._pytree import tree_leaves

import shapediag
from benchmarks.exporting import architectures
from benchmarks.measuring import table

PROGRAM = """\
from architectures import SEEN, build, calls

list(calls(build({library!r}, {name!r}), SEEN))
"""
_SECONDS = 900


def with_shapediag(library, name, model, seen):
    shutil.copy(architectures.__file__, ".")
    Path("main.py").write_text(PROGRAM.format(library=library, name=name))
    answer = shapediag.export("main.py", "out.pt2", timeout=_SECONDS)
    if answer.verdict == "failed":
        raise RuntimeError(answer.reason)
    return runpy.run_path("out_export.py")["load"]("out.pt2")


def with_auto(library, name, model, seen):
    shapes = {key: dict.fromkeys(range(each.ndim), Dim.AUTO) for key, each in seen[0].items()}
    return torch.export.export(model, (), seen[0], dynamic_shapes=shapes).module()


def with_additional_inputs(library, name, model, seen):
    shapes = AdditionalInputs()
    for each in seen:
        shapes.add((), each)
    return torch.export.export(model, (), seen[0], dynamic_shapes=shapes).module()


WAYS = {
    "`shapediag export`": with_shapediag,
    "`Dim.AUTO`": with_auto,
    "`AdditionalInputs`": with_additional_inputs,
}


def judged(function, unseen):
    verdict = "right"
    for given, wanted in unseen:
        try:
            got = function(**given)
        except Exception:
            verdict = "narrow"
            continue
        ours, theirs = ([each for each in tree_leaves(one) if torch.is_tensor(each)] for one in (got, wanted))
        for a, b in zip(ours, theirs, strict=True):
            scale = float(b.float().nan_to_num().abs().max()) if b.numel() else 0
            if a.shape != b.shape or not torch.allclose(a, b, rtol=1e-3, atol=1e-4 * scale, equal_nan=True):
                return "wrong"
    return verdict


def row(library, name):
    """For each way its verdict and its seconds. None if the architecture does not run on our inputs."""
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    try:
        model = architectures.build(library, name)
        seen = [given for given, _ in architectures.calls(model, architectures.SEEN)]
        unseen = list(architectures.calls(model, architectures.UNSEEN))
    except Exception:
        return None
    found = []
    with tempfile.TemporaryDirectory() as folder, torch.no_grad(), open(os.devnull, "w") as nowhere:
        os.chdir(folder)
        for way in WAYS.values():
            began, reason = time.monotonic(), ""
            try:
                with contextlib.redirect_stderr(nowhere):
                    function = way(library, name, model, seen)
            except Exception as error:
                function, reason = None, str(error).partition("\n")[0][:160] * (way is with_shapediag)
            seconds = time.monotonic() - began
            found.append((judged(function, unseen) if function else "failed", seconds, reason))
    print(
        library,
        name,
        *(f"{verdict} {seconds:.0f} s {why}" for verdict, seconds, why in found),
        sep=" | ",
        flush=True,
    )
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transformers", type=int, default=40)
    parser.add_argument("--timm", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    given, rows = parser.parse_args(), []
    for library in ("transformers", "timm"):
        wanted, names = len(rows) + getattr(given, library), iter(architectures.drawn(library, given.seed))
        while len(rows) < wanted:
            with multiprocessing.get_context("fork").Pool(1) as pool:
                rows += filter(None, [pool.apply(row, (library, next(names)))])
    verdicts = ("right", "narrow", "failed", "wrong")
    table(
        f"Exports of {len(rows)} architectures",
        ["Way", *(each.capitalize() for each in verdicts), "Median time"],
        [
            [
                way,
                *map(Counter(each[0] for each in own).__getitem__, verdicts),
                f"{median(each[1] for each in own):.0f} s",
            ]
            for way, own in zip(WAYS, zip(*rows, strict=True), strict=True)
        ],
    )


if __name__ == "__main__":
    main()
