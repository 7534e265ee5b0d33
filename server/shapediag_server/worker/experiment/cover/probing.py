"""Makes one request: with compiling allowed, with it forbidden, or in eager mode."""

from __future__ import annotations

import contextlib
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from shapediag_proto.v1 import job_pb2
from shapediag_proto.v1 import probing_pb2 as pb
from shapediag_server.confinement.plan import count_refused
from shapediag_server.probe.inspection import texts
from shapediag_server.probe.inspection.owners import LIBRARY, is_users, owner
from shapediag_server.worker import device_errors
from shapediag_server.worker.experiment.cover.compiling import Compiling
from shapediag_server.worker.experiment.cover.limits import Limits
from shapediag_server.worker.experiment.cover.targets import Target, Values
from shapediag_server.worker.experiment.cover.watching import Watch
from shapediag_server.worker.scripts import Refusal

# The engine wants to hear of progress this often.
_SECONDS_PER_REPLY = 1.0


class _Obstacle(Exception):
    """A request failed in a way that is no refusal by the program. The text is the sample's outcome."""


class Prober:
    def __init__(
        self, target: Target, task: job_pb2.CoverTask, stop_recording: Callable[[], None], scratch: Path
    ) -> None:
        self._stop_recording, self._scratch = stop_recording, scratch
        self._request, self._names = target.request, [each.name for each in task.parameters]
        self._package = target.package
        self._compiling, self._limits = Compiling(), Limits(enforced=task.only_check)
        self._greeting = pb.ProbeReply(
            recompile_limit=self._limits.global_limit, statement=target.statement, preamble=target.preamble
        )

    def answer(self, order: pb.ProbeOrder) -> pb.ProbeReply:
        if order.mode == "load":
            return self._greeting
        if order.mode == "finish":
            self._stop_recording()
        reply, began = pb.ProbeReply(), time.monotonic()
        sources = {site: list(each.names) for site, each in order.sources.items()}
        for point in order.points:
            values = dict(zip(self._names, point.values, strict=True))
            try:
                if order.mode == "warm":
                    sample = self._warm(values)
                else:
                    sample = self._probe(
                        values, Watch(sources, self._package) if order.mode == "watch" else None
                    )
            except _Obstacle as error:
                sample = pb.ProbeSample(outcome=str(error))
            reply.samples.append(sample)
            if sample.outcome not in ("served", "refused") or time.monotonic() - began > _SECONDS_PER_REPLY:
                break
        if order.mode == "warm":
            reply.limits.extend(self._limits.seen())
        return reply

    def _warm(self, values: Values) -> pb.ProbeSample:
        with self._compiling.allowed():
            error = self._raised(values, None)
        if error:
            return self._eagerly(values, error, False)
        return pb.ProbeSample(outcome="served", compiled_late=sorted(self._compiling.compiled_late))

    def _probe(self, values: Values, watch: Watch | None) -> pb.ProbeSample:
        with self._compiling.forbidden():
            error = self._raised(values, watch)
        if self._compiling.missed:
            sample = self._eagerly(values, None, watch is not None)
        elif error:
            sample = self._eagerly(values, error, watch is not None)
        else:
            sample = watch.sample("served") if watch else pb.ProbeSample(outcome="served")
            sample.eager_stances.extend(sorted(self._compiling.eager_stances))
        return sample

    def _eagerly(self, values: Values, compiled_error: Exception | None, watched: bool) -> pb.ProbeSample:
        """What a request comes to that the graphs did not serve."""
        watch = Watch({}, self._package, libraries=True)
        with self._compiling.eager():
            refusal = self._raised(values, None)
            if refusal and watched:
                refusal = self._raised(values, watch) or refusal
        outcome = "refused" if refusal else "failed" if compiled_error else "missed"
        sample = watch.sample(outcome)
        if error := refusal or compiled_error:
            first_line = next(iter(str(error).strip().splitlines()), "")
            sample.error = f"{type(error).__name__}: {first_line}"[:200].removesuffix(": ")
            stack = traceback.walk_tb(error.__traceback__)
            for frame, line in [each for each in stack if is_users(each[0].f_code.co_filename)][-1:]:
                place, path = sample.location, frame.f_code.co_filename
                place.file, place.line, place.function = path, line, frame.f_code.co_name
                place.source, place.library = texts.line(path, line), owner(path) == LIBRARY
                sample.explained = watch.explains(path, line)
        return sample

    def _raised(self, values: Values, watch: Watch | None) -> Exception | None:
        refused = count_refused(self._scratch)
        try:
            with watch or contextlib.nullcontext():
                self._request(values)
            device_errors.synchronize()
        except Refusal:
            raise
        except Exception as error:
            if device_errors.ends_cuda(error):
                raise _Obstacle("ended_cuda") from error
            if device_errors.is_out_of_memory(error):
                raise _Obstacle("out_of_memory") from error
            if count_refused(self._scratch) > refused and not self._compiling.missed:
                raise _Obstacle("confined") from error
            return error
        return None
