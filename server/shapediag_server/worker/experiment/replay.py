"""Makes the calls that the engine asks for, once the program has ended."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import math
import random
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.confinement.plan import count_refused
from shapediag_server.worker.experiment import compare, device_errors, ranks
from shapediag_server.worker.experiment.arguments import is_plain
from shapediag_server.worker.experiment.branches import Branches
from shapediag_server.worker.experiment.inputs import is_variable, nudged, varied
from shapediag_server.worker.experiment.results import Results, headline, portable
from shapediag_server.worker.experiment.state import is_same, overwrite
from shapediag_server.worker.experiment.watching import Effects, Kept, NotComparable

Outcome = pb.Outcome
# What one call may be expected to take, and what all of a request's may take, in the reference.
_CALL_SECONDS, _REQUEST_SECONDS = 10, 60
# The program's own calls come with no measure of their rounding, and training magnifies it.
_OWN_SLACK, _TRAINED_SLACK = 10, 50
_ILL_FORMED = "compiled and eager kernels disagree where inputs that were always equal in size are not"


class Replayer:
    def __init__(self, kept: Mapping[int, Kept], order: pb.ExperimentOrder, scratch: Path) -> None:
        self._kept, self._is_reference, self._scratch = kept, order.eager, scratch
        # Its own, since a run that is repeated may end with other weights.
        self._folder = Path(tempfile.mkdtemp(dir=order.results))
        self._branches = Branches()
        self._seconds: dict[int, float] = {}
        self._compiles_left = 0
        self._adopted: set[Path] = set()
        warnings.simplefilter("ignore")
        logging.disable(logging.CRITICAL)
        self._alone = ranks.forbid_collectives()
        ranks.stop_synchronizing(module for call in kept.values() for module, _ in call.training)

    def answer(self, request: pb.ExperimentRequest) -> Iterator[pb.ExperimentReply]:
        for branch in request.branches:
            self._branches.watch(branch.file, branch.line)
        self._compiles_left, deadline = request.most_compiles, time.monotonic() + _REQUEST_SECONDS
        yield pb.ExperimentReply(pairs=map(_compare_own, request.pairs))
        for variant in request.variants:
            reply = pb.ExperimentReply()
            try:
                if not self._is_reference:
                    reply.variants.append(self._compare(variant))
                else:
                    reply.variants.append(self._refer(variant) if time.monotonic() < deadline else Outcome())
            except Exception as error:
                reply.variants.append(_outcome_of(error))
                reply.is_broken = device_errors.ends_cuda(error)
            reply.both_ways.extend(
                position
                for position, branch in enumerate(request.branches)
                if self._branches.went_both_ways(branch.file, branch.line)
            )
            yield reply
            if reply.is_broken:
                return

    def _refer(self, variant: pb.Variant) -> pb.Outcome:
        kept = self._kept[variant.call]
        leaves = kept.arguments.leaves()
        growth = max(
            (max(math.prod(each.sizes), 1) / max(_extent(leaves[each.name]), 1) for each in variant.resized),
            default=1,
        )
        # Attention grows with the square.
        work = max(growth, 1) ** 2
        if self._seconds.get(variant.call, 0) * work > _CALL_SECONDS * (3 if variant.at_edge else 1):
            return Outcome()
        inputs = varied(leaves, variant)
        try:
            with self._branches.tracing():
                first = self._run(kept, inputs)
            began = time.monotonic()
            second = self._run(kept, nudged(inputs))
        except _Raised as raised:
            return Outcome(status=Outcome.RAISED, detail=str(raised))
        took = (time.monotonic() - began) / work
        self._seconds[variant.call] = min(took, self._seconds.get(variant.call, took))
        if (noise := compare.noise(first, second)) is None:
            return Outcome(status=Outcome.NOT_COMPARABLE, detail="eager mode gives two results for it")
        first.inputs, first.noise = inputs, noise
        first.weights = self._save_weights(kept, variant)
        first.save(path := self._folder / f"variant-{variant.id}.pt")
        return Outcome(status=Outcome.PASSED, saved=str(path))

    def _save_weights(self, kept: Kept, variant: pb.Variant) -> str:
        """Training leaves two runs with weights that differ by rounding, and other random numbers by more."""
        state = kept.site.state(kept.arguments)
        names = list(state.tensors) if variant.other_weights else kept.site.trained(state)
        path = self._folder / f"weights-{variant.call}-{variant.other_weights}.pt"
        if names and not path.exists():
            Results(inputs={name: portable(state.tensors[name]) for name in names}).save(path)
        return str(path) if names else ""

    def _compare(self, variant: pb.Variant) -> pb.Outcome:
        kept, expected = self._kept[variant.call], Results.load(Path(variant.expected))
        if expected.weights and (path := Path(expected.weights)) not in self._adopted:
            own, theirs = kept.site.state(kept.arguments).tensors, Results.load(path).inputs
            for name in own.keys() & theirs.keys():
                if kept.site.is_external and not is_same(theirs[name], own[name].detach().cpu()):
                    raise NotComparable("it was exported with other weights")
                overwrite(own[name], theirs[name])
            self._adopted = {path, *(other for other in self._adopted if other.parent == path.parent)}
        inputs = _renamed(expected.inputs, kept.arguments.leaves())
        if inputs is None:
            return Outcome(status=Outcome.NOT_COMPARABLE, detail="the change gives it other arguments")
        how = Outcome()
        try:
            actual = self._run_compiled(kept, inputs, variant.at_edge, how)
            outcome = _judged(expected, actual)
            if outcome.status == Outcome.DIFFERS and actual.random_after != expected.random_after:
                outcome = Outcome(status=Outcome.NOT_COMPARABLE, detail="it draws other random numbers")
            elif (
                outcome.status == Outcome.DIFFERS
                and _is_emptied(inputs, kept)
                and compare.is_degenerate(expected, actual)
            ):
                outcome = Outcome(
                    status=Outcome.NOT_COMPARABLE, detail="eager mode has no real result for an empty input"
                )
            elif (
                outcome.status == Outcome.DIFFERS
                and variant.apart
                and self._agrees_eagerly(kept, inputs, expected)
            ):
                outcome = Outcome(status=Outcome.NOT_COMPARABLE, detail=_ILL_FORMED)
        except _Raised as raised:
            outcome = Outcome(status=Outcome.RAISED, detail=str(raised))
        outcome.MergeFrom(how)
        return outcome

    def _agrees_eagerly(self, kept: Kept, inputs: dict[str, Any], expected: Results) -> bool:
        """Some kernels, such as attention's on the CPU, read out of bounds where sizes disagree, and raise nothing."""
        site = dataclasses.replace(kept.site, run=kept.site.holder) if kept.site.row.is_export else kept.site
        with torch.compiler.set_stance("force_eager"):
            return not compare.difference(expected, self._run(dataclasses.replace(kept, site=site), inputs))

    def _run_compiled(self, kept: Kept, inputs: dict[str, Any], at_edge: bool, how: pb.Outcome) -> Results:
        """Run it compiled. Past the budget of compiles, a call that no graph serves runs the edited code eagerly."""
        if kept.site.row.is_export:
            return self._run(kept, inputs)
        try:
            with torch.compiler.set_stance("fail_on_recompile"):
                return self._run(kept, inputs)
        except _Raised as raised:
            if "fail_on_recompile" not in str(raised.__cause__):
                raise
        how.needed_compile, how.ran_uncompiled = True, not (at_edge and self._compiles_left)
        self._compiles_left -= not how.ran_uncompiled
        limits = torch._dynamo.config.patch(
            recompile_limit=1000, accumulated_recompile_limit=10_000, error_on_recompile=False
        )
        with limits, torch.compiler.set_stance("force_eager" if how.ran_uncompiled else "default"):
            return self._run(kept, inputs)

    def _run(self, kept: Kept, inputs: dict[str, Any]) -> Results:
        """Whatever the call changes is put back."""
        assert kept.site.run is not None
        with torch.inference_mode(kept.modes.inference):
            arguments = kept.arguments.copied(inputs)
        state = kept.site.state(arguments)
        effects = Effects(arguments, state)
        leaves = {
            name: each for name, each in arguments.leaves().items() if is_plain(each) and each.requires_grad
        }
        # An exported program is for inference, unless its example says otherwise.
        leaves |= state.parameters if leaves or not kept.site.row.is_export else {}
        _seed()
        refused = count_refused(self._scratch)
        try:
            with kept.entered():
                try:
                    output = kept.site.run(*arguments.args, **arguments.kwargs)
                    device_errors.synchronize()
                except Exception as error:
                    if _is_nobodys_fault(error) or device_errors.ends_cuda(error):
                        raise
                    if count_refused(self._scratch) > refused and "fail_on_recompile" not in str(error):
                        raise NotComparable("it failed after confinement had refused it something") from error
                    raise _Raised(headline(error)) from error
            found = effects.results(output)
            if kept.site.is_external:
                found.watched = []
                return found
            with torch.set_grad_enabled(kept.modes.gradients):
                found.add_gradients(output, leaves)
            if found.backward_error and _is_nobodys_fault(failure := RuntimeError(found.backward_error)):
                raise failure
            device_errors.synchronize()
            return found
        finally:
            state.restore()


class _Raised(Exception):
    """The program's own code did."""


def _is_nobodys_fault(error: Exception) -> bool:
    needs_ranks = ranks.NEEDS_RANKS in str(error)
    return isinstance(error, NotComparable) or needs_ranks or device_errors.is_out_of_memory(error)


def _outcome_of(error: Exception) -> pb.Outcome:
    """A device-side assert is how a GPU refuses an index, and may surface in our code as well as the program's."""
    if device_errors.ends_cuda(error):
        return Outcome(status=Outcome.RAISED, detail=headline(error))
    if isinstance(error, NotComparable):
        reason = str(error)
    elif device_errors.is_out_of_memory(error):
        reason = "memory ran out"
    else:
        reason = (
            ranks.NEEDS_RANKS if _is_nobodys_fault(error) else f"shapediag failed on it: {headline(error)}"
        )
    return Outcome(status=Outcome.UNTRIED, detail=reason)


def _compare_own(pair: pb.ResultsPair) -> pb.Outcome:
    expected, actual = Results.load(Path(pair.expected)), Results.load(Path(pair.actual))
    return _judged(expected, actual, _TRAINED_SLACK if pair.after_training else _OWN_SLACK, pair.overlap)


def _extent(leaf: Any) -> int:
    return int(leaf.numel() if isinstance(leaf, torch.Tensor) else leaf)


def _is_emptied(inputs: dict[str, Any], kept: Kept) -> bool:
    own = kept.arguments.leaves()
    return any(is_plain(each) and not each.numel() and _extent(own[name]) for name, each in inputs.items())


def _seed() -> None:
    torch.manual_seed(0)
    random.seed(0)
    with contextlib.suppress(KeyError):
        sys.modules["numpy.random"].seed(0)


def _renamed(inputs: dict[str, Any], leaves: dict[str, Any]) -> dict[str, Any] | None:
    """The reference's inputs, by this run's names for them."""
    own = [name for name, each in leaves.items() if is_variable(each)]
    if set(own) == inputs.keys():
        return inputs
    return dict(zip(own, inputs.values(), strict=True)) if len(own) == len(inputs) else None


def _judged(expected: Results, actual: Results, slack: float = 1, overlap: bool = False) -> pb.Outcome:
    if detail := compare.difference(expected, actual, slack, overlap):
        return Outcome(status=Outcome.DIFFERS, detail=detail)
    if expected.gradients and actual.backward_error:
        return Outcome(status=Outcome.RAISED, detail=f"its backward pass raises {actual.backward_error}")
    if expected.opaque or not expected.has_values:
        detail = (
            f"{expected.opaque[0]}, which cannot be read"
            if expected.opaque
            else "it returns and changes nothing"
        )
        return Outcome(status=Outcome.NOT_COMPARABLE, detail=detail)
    gradients, mutations = bool(expected.gradients), bool(expected.mutated)
    return Outcome(status=Outcome.PASSED, had_gradients=gradients, had_mutations=mutations)
