"""Running targets and keeping traces, in this process or on a server."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING

from shapediag._api.job import Job
from shapediag._api.result import Result, encoded, load, profile_request, writable_place
from shapediag._specs.inputs import Inputs, arguments
from shapediag._specs.targets import Options, make_spec
from shapediag.backends import Backend
from shapediag.backends.embedded import Embedded
from shapediag_proto.errors import Error
from shapediag_proto.v1 import (
    annotations_pb2,
    cover_pb2,
    diff_pb2,
    export_pb2,
    profile_pb2,
    repair_pb2,
    report_pb2,
    repro_pb2,
    sizes_pb2,
    sweep_pb2,
)
from shapediag_proto.v1 import service_pb2 as pb

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from shapediag._api.exporting import SizeRanges
    from shapediag._specs.covering import Calls, Ranges, Target

_CHUNK_BYTES = 1 << 20


class Client:
    """With no address the engine runs in this process, on the traces in `.shapediag/`.

    An address is "unix:PATH" or "HOST:PORT". `token` defaults to SHAPEDIAG_TOKEN and `ca_file` to
    SHAPEDIAG_CA_FILE. TLS is used beyond loopback, and whenever there is a `ca_file`.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        self._local = Embedded()
        self._backend: Backend = self._local
        if address is not None:
            from shapediag.backends.remote import Remote

            self._backend = Remote(address, token, ca_file)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Jobs on a server go on; those of this process are cancelled."""
        self._backend.close()

    def trace(self, target: str | os.PathLike[str], **options: Unpack[Options]) -> Result:
        """Run a target in a fresh process and wait for its result."""
        job = self.start(target, **options)
        try:
            return job.wait()
        except KeyboardInterrupt:
            with contextlib.suppress(Error):
                job.cancel()
                job.wait()
            raise

    def start(self, target: str | os.PathLike[str], **options: Unpack[Options]) -> Job:
        return self._submit(make_spec(os.fspath(target), options), options)

    def fix(
        self,
        target: str | os.PathLike[str],
        *,
        apply: bool = False,
        unsafe: bool = False,
        max_trials: int | None = None,
        **options: Unpack[Options],
    ) -> repair_pb2.Repair:
        """Search for a verified fix. The target is run several times, confined."""
        from shapediag._patch.applying import write_changes
        from shapediag._specs.tasks import ask_for_fix

        ask_for_fix(spec := make_spec(os.fspath(target), options), unsafe, max_trials)
        repair = self._answer(spec, options).repair
        write_changes([each for found in repair.fixes for each in found.files if apply])
        return repair

    def verify(
        self,
        target: str | os.PathLike[str],
        *,
        patch: str | os.PathLike[str] | bytes | None = None,
        since: str | None = None,
        **options: Unpack[Options],
    ) -> repair_pb2.Verification:
        """Judge a change: a unified diff, as a path or as bytes, or all that differs from a git revision."""
        from shapediag._specs.tasks import ask_for_verdict

        ask_for_verdict(spec := make_spec(os.fspath(target), options), patch, since)
        return self._answer(spec, options).verification

    def check_results(self, target: str | os.PathLike[str], **options: Unpack[Options]) -> repair_pb2.Check:
        """Compare a target's compiled or exported results with eager mode's, at its own calls and at other sizes."""
        (spec := make_spec(os.fspath(target), options)).check.SetInParent()
        return self._answer(spec, options).check

    def export(
        self,
        target: str | os.PathLike[str],
        path: str | os.PathLike[str],
        *,
        module: str | None = None,
        ranges: SizeRanges = (),
        static: Sequence[str] = (),
        force: bool = False,
        **options: Unpack[Options],
    ) -> export_pb2.Export:
        """Export the model that a target calls, to NAME.pt2 or NAME.onnx, with NAME_export.py beside it."""
        from shapediag._api.exporting import ask_for_export, fetch_export

        ask_for_export(spec := make_spec(os.fspath(target), options), path, module, ranges, static, force)
        return fetch_export(self._backend, self._answer(spec, options), path, force)

    def repro(
        self,
        target: str | os.PathLike[str],
        path: str | os.PathLike[str] | None = None,
        *,
        finding: str | None = None,
        issue: str | os.PathLike[str] | None = None,
        force: bool = False,
        **options: Unpack[Options],
    ) -> repro_pb2.Reproducer:
        """Reduce a finding to a short script in plain torch. The answer holds it, with or without a `path`."""
        from shapediag._api.reproducing import ask_for_reproducer, write_reproducer

        ask_for_reproducer(spec := make_spec(os.fspath(target), options), finding, path, issue, force)
        write_reproducer(answer := self._answer(spec, options).reproducer, path, issue, force)
        return answer

    def cover(
        self, target: Target, ranges: Ranges = (), *, calls: Calls | None = None, **options: Unpack[Options]
    ) -> cover_pb2.Coverage:
        """Find the warm-up calls after which no request recompiles, or say whether `calls` are enough."""
        from shapediag._specs.covering import cover_spec

        return self._answer(cover_spec(target, ranges, calls, options), options).coverage

    def _answer(self, spec: pb.JobSpec, options: Options) -> pb.Job:
        job = self._submit(spec, options)
        try:
            ended = job._ended(lambda event: None)
        except KeyboardInterrupt:
            with contextlib.suppress(Error):
                job.cancel()
            raise
        if output := options.get("output"):
            self.download(ended.trace_id, output)
        return ended

    def _submit(self, spec: pb.JobSpec, options: Options) -> Job:
        output = writable_place(given) if (given := options.get("output")) else None
        if self._backend is self._local:
            created = self._local.create_job(spec, output)
        else:
            from shapediag._specs.sources import attach_sources

            attach_sources(spec, options.get("include", ()), self.info().limits)
            created = self._backend.call("CreateJob", spec, pb.Job)
        return Job(self._backend, created.id, lambda trace_id: self.download(trace_id, output))

    def job(self, job_id: str) -> Job:
        """A job that was started earlier, perhaps by another client."""
        job = Job(self._backend, job_id, self.download)
        job.status()
        return job

    def upload(self, path: str | os.PathLike[str]) -> pb.TraceInfo:
        try:
            with open(path, "rb") as file:
                return self._backend.call("UploadTrace", _chunks(file), pb.TraceInfo)
        except OSError as error:
            raise Error.from_os(f"read {os.fspath(path)}", error) from None

    def download(self, trace_id: str, path: str | os.PathLike[str] | None = None) -> Result:
        """Copy a stored trace to `path`, by default into `.shapediag/`, and open it."""
        if self._backend is self._local and path in (None, stored := self._local.path(trace_id)):
            return load(stored)
        place = self._local.place_for(trace_id) if path is None else writable_place(path)
        partial = Path(f"{place}.{os.urandom(4).hex()}.download")
        try:
            with partial.open("wb") as file:
                for chunk in self._backend.stream("DownloadTrace", pb.TraceRef(id=trace_id), pb.TraceChunk):
                    file.write(chunk.data)
            partial.replace(place)
        except OSError as error:
            raise Error.from_os(f"write {place}", error) from None
        finally:
            partial.unlink(missing_ok=True)
        return load(place)

    def traces(self) -> Sequence[pb.TraceInfo]:
        """The stored traces, newest first."""
        return list(self._backend.call("ListTraces", pb.ListTracesRequest(), pb.TraceList).traces)

    def delete(self, trace_id: str) -> pb.TraceInfo:
        return self._backend.call("DeleteTrace", pb.TraceRef(id=trace_id), pb.TraceList).traces[0]

    def prune(
        self, *, keep: int | None = None, older_than: float | None = None, max_bytes: int | None = None
    ) -> Sequence[pb.TraceInfo]:
        """Delete traces beyond the newest `keep`, older than so many seconds, or past a total size."""
        try:
            rules = pb.PruneTracesRequest(keep=keep, older_than_seconds=older_than, max_bytes=max_bytes)
        except ValueError as error:
            raise Error(f"cannot prune: {str(error).lower()}") from None
        return list(self._backend.call("PruneTraces", rules, pb.TraceList).traces)

    def diagnose(self, trace_id: str) -> report_pb2.Report:
        """The report on a stored trace, without downloading it."""
        return self._backend.call("Diagnose", pb.TraceRef(id=trace_id), report_pb2.Report)

    def why(self, trace_id: str, subject: str) -> report_pb2.Provenance:
        request = pb.WhyRequest(trace_id=trace_id, subject=subject)
        return self._backend.call("Why", request, report_pb2.Provenance)

    def annotations(self, trace_id: str) -> annotations_pb2.Annotations:
        """What a stored trace knows about each source line."""
        return self._backend.call("Annotate", pb.TraceRef(id=trace_id), annotations_pb2.Annotations)

    def sizes(self, trace_id: str, *, time_limit: float | None = None) -> sizes_pb2.Sizes:
        request = pb.SizesRequest(trace_id=trace_id, time_limit=time_limit)
        return self._backend.call("GetSizes", request, sizes_pb2.Sizes)

    def try_sizes(self, trace_id: str, inputs: Inputs, *, within: str = "") -> sizes_pb2.Trial:
        request = pb.TryRequest(trace_id=trace_id, arguments=arguments(inputs), within=within)
        return self._backend.call("TrySizes", request, sizes_pb2.Trial)

    def diff(self, old_id: str, new_id: str, *, time_limit: float | None = None) -> diff_pb2.Diff:
        request = pb.DiffRequest(old_trace_id=old_id, new_trace_id=new_id, time_limit=time_limit)
        return self._backend.call("DiffTraces", request, diff_pb2.Diff)

    def profile(self, trace_id: str, *, top: int = 20, spans: bool = False) -> profile_pb2.Profile:
        """It works on a job that is still running."""
        return self._backend.call("GetProfile", profile_request(trace_id, top, spans), profile_pb2.Profile)

    def explain(self, text: str | bytes, trace_id: str = "") -> Sequence[report_pb2.Finding]:
        """What an error text means; nothing if it is not recognised."""
        request = pb.ExplainRequest(text=encoded(text), trace_id=trace_id)
        return list(self._backend.call("Explain", request, pb.Explanation).findings)

    def triage(self, table: str | bytes) -> sweep_pb2.Triage:
        """Group the failures of a results table, given as its content."""
        return self._backend.call("TriageTable", pb.TriageRequest(table=encoded(table)), sweep_pb2.Triage)

    def info(self) -> pb.ServerInfo:
        """The engine's version, GPUs, limits and load."""
        return self._backend.call("GetServerInfo", pb.GetServerInfoRequest(), pb.ServerInfo)

    def check(self, python: str | os.PathLike[str] | None = None) -> pb.Runtime:
        """Whether an interpreter on the engine's machine can record, and what it has installed."""
        request = pb.CheckRuntimeRequest(python=os.fspath(python or ""))
        return self._backend.call("CheckRuntime", request, pb.Runtime)


def _chunks(file: IO[bytes]) -> Iterator[pb.TraceChunk]:
    left = os.fstat(file.fileno()).st_size
    yield pb.TraceChunk(total_bytes=left)
    while data := file.read(min(left, _CHUNK_BYTES)):
        left -= len(data)
        yield pb.TraceChunk(data=data)


def trace(target: str | os.PathLike[str], *, server: str | None = None, **options: Unpack[Options]) -> Result:
    """Run a target in a fresh process, as `shapediag trace` does, and return what was found.

    Raises `Error` if it could not be started. A target that fails is a `Result` with findings.
    """
    with Client(server) as client:
        return client.trace(target, **options)


def fix(
    target: str | os.PathLike[str],
    *,
    apply: bool = False,
    unsafe: bool = False,
    max_trials: int | None = None,
    server: str | None = None,
    **options: Unpack[Options],
) -> repair_pb2.Repair:
    """Search for a change that repairs a target and agrees with eager mode, as `shapediag fix` does."""
    with Client(server) as client:
        return client.fix(target, apply=apply, unsafe=unsafe, max_trials=max_trials, **options)


def verify(
    target: str | os.PathLike[str],
    *,
    patch: str | os.PathLike[str] | bytes | None = None,
    since: str | None = None,
    server: str | None = None,
    **options: Unpack[Options],
) -> repair_pb2.Verification:
    """Judge a change, as `shapediag verify` does. `patch` is the path of a unified diff, or its bytes."""
    with Client(server) as client:
        return client.verify(target, patch=patch, since=since, **options)


def check(
    target: str | os.PathLike[str], *, server: str | None = None, **options: Unpack[Options]
) -> repair_pb2.Check:
    """Compare compiled or exported results with eager mode's, as `shapediag check` does."""
    with Client(server) as client:
        return client.check_results(target, **options)


def export(
    target: str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    module: str | None = None,
    ranges: SizeRanges = (),
    static: Sequence[str] = (),
    force: bool = False,
    server: str | None = None,
    **options: Unpack[Options],
) -> export_pb2.Export:
    """Export with dynamic sizes, as `shapediag export` does. If the verdict is `failed`, nothing is written."""
    with Client(server) as client:
        return client.export(
            target, path, module=module, ranges=ranges, static=static, force=force, **options
        )


def repro(
    target: str | os.PathLike[str],
    path: str | os.PathLike[str] | None = None,
    *,
    finding: str | None = None,
    issue: str | os.PathLike[str] | None = None,
    force: bool = False,
    server: str | None = None,
    **options: Unpack[Options],
) -> repro_pb2.Reproducer:
    """Reduce a finding to a short script, as `shapediag repro` does. Unless it is `reproduced`, nothing is written."""
    with Client(server) as client:
        return client.repro(target, path, finding=finding, issue=issue, force=force, **options)


def assert_agrees(
    target: str | os.PathLike[str], *, server: str | None = None, **options: Unpack[Options]
) -> None:
    """`check` says `agrees`."""
    __tracebackhide__ = True
    from shapediag.render.checks import check_text

    if (found := check(target, server=server, **options)).verdict != "agrees":
        raise AssertionError(check_text(found).plain)


def cover(
    target: Target,
    ranges: Ranges = (),
    *,
    calls: Calls | None = None,
    server: str | None = None,
    **options: Unpack[Options],
) -> cover_pb2.Coverage:
    """Find a warm-up plan, as `shapediag cover` does: `cover("serve.py:serve", {"batch": range(1, 33)})`."""
    with Client(server) as client:
        return client.cover(target, ranges, calls=calls, **options)


def assert_covers(
    target: Target,
    ranges: Ranges = (),
    *,
    calls: Calls = (),
    server: str | None = None,
    **options: Unpack[Options],
) -> None:
    """In a fresh process that has imported the target and made `calls`, no request in the ranges recompiles."""
    __tracebackhide__ = True
    from shapediag.render.coverage import HOLDS, coverage_text

    if (found := cover(target, ranges, calls=calls, server=server, **options)).verdict not in HOLDS:
        raise AssertionError(coverage_text(found).plain)


def explain(text: str | bytes) -> Sequence[report_pb2.Finding]:
    """What an error text means, as `shapediag explain` says; nothing if it is not recognised."""
    with Client() as client:
        return client.explain(text)


def triage(table: str | bytes) -> sweep_pb2.Triage:
    """Group the failures of a results table, given as its content, as `shapediag triage` does."""
    with Client() as client:
        return client.triage(table)
