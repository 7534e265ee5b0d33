"""A job that a command starts: the only part of the language server that runs the user's code."""

from __future__ import annotations

import asyncio
import codecs
import contextlib
import uuid
from collections.abc import Callable

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from shapediag._api.job import Job
from shapediag.render.words import counted
from shapediag_proto.errors import Error
from shapediag_proto.v1 import service_pb2 as pb


class Tracing:
    """One run, with its progress and its output shown in the editor."""

    def __init__(self, server: LanguageServer, title: str, start: Callable[[], Job]) -> None:
        self._server, self._title, self._start = server, title, start
        self._token: str | None = None
        self._job: Job | None = None
        self._cancelled = False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    async def run(self, needs_answer: bool) -> pb.Job:
        """The job as it ended. Raises `Error` if the file could not be started."""
        loop, progress = asyncio.get_running_loop(), self._server.work_done_progress
        await self._begin()
        try:
            job = self._job = await asyncio.to_thread(self._start)
            if self._cancelled:
                self.cancel()

            def on_event(event: pb.JobEvent) -> None:
                # The loop is closed once the editor has gone.
                with contextlib.suppress(RuntimeError):
                    loop.call_soon_threadsafe(self._report, event)

            return await asyncio.to_thread(job._ended, on_event, needs_answer)
        except asyncio.CancelledError:
            self.cancel()
            raise
        finally:
            if self._token:
                progress.end(self._token, lsp.WorkDoneProgressEnd())
                self._token = None

    def cancel(self) -> None:
        self._cancelled = True
        if self._job:
            with contextlib.suppress(Error):
                self._job.cancel()

    async def _begin(self) -> None:
        progress, token = self._server.work_done_progress, uuid.uuid4().hex
        window = self._server.client_capabilities.window
        if window and window.work_done_progress:
            with contextlib.suppress(JsonRpcException):
                await progress.create_async(token)
                self._token = token
        if self._token:
            progress.begin(token, lsp.WorkDoneProgressBegin(self._title, cancellable=True))
            progress.tokens[token].add_done_callback(lambda _: self.cancel())
        else:
            self._server.window_show_message(
                lsp.ShowMessageParams(lsp.MessageType.Info, f"shapediag: {self._title}")
            )

    def _report(self, event: pb.JobEvent) -> None:
        if output := self._decoder.decode(event.stdout + event.stderr).rstrip("\n"):
            self._server.window_log_message(lsp.LogMessageParams(lsp.MessageType.Log, output))
        elif self._token and event.HasField("progress"):
            done = event.progress
            message = f"{done.seconds:.0f} s, {counted(done.compiles, 'compile')}"
            message += f", {done.function} in {done.phase}" if done.phase else ""
            if done.activity:
                message = f"{done.seconds:.0f} s, run {done.trials}: {done.activity}"
            self._server.work_done_progress.report(self._token, lsp.WorkDoneProgressReport(message=message))
