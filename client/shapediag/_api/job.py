"""A target that has been handed to the engine."""

from __future__ import annotations

import codecs
import sys
import time
from collections.abc import Callable, Iterator

from shapediag._api.result import Result
from shapediag.backends import Backend
from shapediag_proto.errors import Error
from shapediag_proto.v1 import service_pb2 as pb

_RECONNECT_SECONDS = 30


class Job:
    def __init__(self, backend: Backend, job_id: str, fetch: Callable[[str], Result]) -> None:
        self.id = job_id
        self._backend, self._fetch = backend, fetch
        self._seen = 0

    def status(self) -> pb.Job:
        return self._backend.call("GetJob", pb.JobRef(id=self.id), pb.Job)

    def cancel(self) -> None:
        """Ask it to stop. `wait` then gives what was recorded up to that point."""
        self._backend.call("CancelJob", pb.JobRef(id=self.id), pb.Job)

    def events(self, after: int = 0) -> Iterator[pb.JobEvent]:
        """Output, progress and changes of state after that sequence number, until the job ends.

        If the connection drops, this resumes where it left off.
        """
        heard = time.monotonic()
        while True:
            try:
                request = pb.WatchJobRequest(id=self.id, after=after)
                for event in self._backend.stream("WatchJob", request, pb.JobEvent):
                    after = event.sequence
                    if event.WhichOneof("event"):
                        yield event
                    heard = time.monotonic()
                return
            except Error as error:
                if error.code != "UNAVAILABLE" or time.monotonic() > heard + _RECONNECT_SECONDS:
                    raise
                time.sleep(0.25)

    def wait(self, on_event: Callable[[pb.JobEvent], None] | None = None) -> Result:
        """Wait for the end. Without `on_event`, the target's output goes to this process's own.

        Raises `Error` if the target could not be started. A target that fails is a `Result`.
        """
        return self._fetch(self._ended(on_event or _Echo(), needs_answer=False).trace_id)

    def _ended(self, on_event: Callable[[pb.JobEvent], None], needs_answer: bool = True) -> pb.Job:
        last = pb.Job()
        for event in self.events(self._seen):
            if event.sequence > self._seen + 1:
                note = b"\nshapediag: some output is no longer kept\n"
                on_event(pb.JobEvent(sequence=event.sequence - 1, stderr=note))
            self._seen = event.sequence
            on_event(event)
            last = event.job
        if last.state == pb.Job.REFUSED:
            raise Error(last.detail)
        if not last.trace_id:
            raise Error(f"job {self.id} never started: {last.detail}", "ABORTED")
        if needs_answer and not last.WhichOneof("answer"):
            raise Error(
                f"job {self.id} gave no answer: {last.detail or 'the server is too old for this'}", "ABORTED"
            )
        return last

    def __repr__(self) -> str:
        return f"<Job {self.id}>"


class _Echo:
    """Writes text and not bytes, since a notebook's or a test's sys.stdout may take nothing else."""

    def __init__(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")
        self._stdout, self._stderr = decoder("replace"), decoder("replace")

    def __call__(self, event: pb.JobEvent) -> None:
        print(self._stdout.decode(event.stdout), end="", flush=True)
        print(self._stderr.decode(event.stderr), end="", file=sys.stderr, flush=True)
