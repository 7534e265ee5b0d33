"""Where a model's wrong result comes from, found as `check` finds it."""

from __future__ import annotations

import linecache
from collections.abc import Sequence
from pathlib import Path

from shapediag_proto.v1 import experiment_pb2, trace_pb2
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.probe.inspection.modes import Modes
from shapediag_server.worker import inputs, models
from shapediag_server.worker.experiment.calls import Call
from shapediag_server.worker.experiment.random_state import RandomState
from shapediag_server.worker.experiment.sites import Kept, Site
from shapediag_server.worker.experiment.wrong_results.explaining import explain


def wrong_result(
    made: Sequence[inputs.Call], options: pb.ModelOptions, scratch: Path
) -> trace_pb2.WrongResult:
    """`made` are the compiled calls in their order, of which the last was wrong."""
    model = made[0].model
    site = Site(experiment_pb2.ObservedSite(), model, model, run=model, target=model)
    site.options = {"backend": options.backend or "inductor"}
    calls = []
    for each in map(models.copied, made):
        models.mark_dynamic(each, options.dynamic)
        arguments = models.arguments_of(each)
        state = site.state(arguments).keep_values()
        kept = Kept(
            site, experiment_pb2.ObservedCall(), arguments, Modes.now(), [], state, True, RandomState.now()
        )
        calls.append(Call(kept, {}, scratch, ()))
    found = trace_pb2.WrongResult(function=getattr(model, "__name__", type(model).__name__), is_own_call=True)
    for part in explain(calls[-1], calls[:-1]):
        found.MergeFrom(part)
    for line in (each for each in (found.first, found.fake_kernel) if each.file):
        line.source = linecache.getline(line.file, line.line).rstrip("\n")
    return found
