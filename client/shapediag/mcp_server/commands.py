"""Runs one of shapediag's commands for a tool call.

Each is a process of its own: it then has the caller's working directory, cannot write into the protocol's stream,
and is stopped as Ctrl-C would stop it.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any

import anyio
from anyio.abc import ByteReceiveStream, Process
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

_PREFIX = "shapediag: "
_MOST_CHARACTERS, _MOST_STDERR_BYTES = 8000, 1 << 16
_PROGRESS_SECONDS, _SECONDS_TO_END = 2, 20


async def run(words: Sequence[str], directory: str, context: Context[Any, Any], stdin: str = "") -> str:
    """Its standard output. Status 1 is an answer, and any other but 0 an error."""
    if directory and not os.path.isdir(directory):
        raise ToolError(f"there is no folder {directory}")
    try:
        process = await anyio.open_process(
            [sys.executable, "-m", "shapediag", *words],
            cwd=directory or None,
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            env={**os.environ, "NO_COLOR": "1", "PYTHONIOENCODING": "utf-8"},
        )
    except (OSError, ValueError) as error:
        raise ToolError(f"cannot run shapediag {words[0]}: {error}") from None
    stdout, stderr = bytearray(), bytearray()
    try:
        async with anyio.create_task_group() as reporting:
            reporting.start_soon(_report_progress, context, words[0], stderr)
            async with anyio.create_task_group() as streams:
                streams.start_soon(_read, process.stdout, stdout, sys.maxsize)
                streams.start_soon(_read, process.stderr, stderr, _MOST_STDERR_BYTES)
                streams.start_soon(_write, process, stdin)
            reporting.cancel_scope.cancel()
        status = await process.wait()
    finally:
        await _end(process)
    if status not in (0, 1):
        last = stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ToolError(_last_message(stderr) or last or f"shapediag {words[0]} ended with status {status}")
    return stdout.decode(errors="replace").strip()


def shortened(text: str) -> str:
    """Its end is kept too, since a verdict stands there."""
    half, left_out = _MOST_CHARACTERS // 2, len(text) - _MOST_CHARACTERS
    return f"{text[:half]}\n[{left_out} characters are left out]\n{text[-half:]}" if left_out > 0 else text


async def _read(stream: ByteReceiveStream | None, into: bytearray, most: int) -> None:
    assert stream is not None
    async for chunk in stream:
        into += chunk
        del into[:-most]


async def _write(process: Process, text: str) -> None:
    if process.stdin:
        with contextlib.suppress(anyio.BrokenResourceError, OSError):
            await process.stdin.send(text.encode(errors="replace"))
            await process.stdin.aclose()


async def _report_progress(context: Context[Any, Any], command: str, stderr: bytearray) -> None:
    began = time.monotonic()
    while True:
        await anyio.sleep(_PROGRESS_SECONDS)
        await context.report_progress(
            time.monotonic() - began, message=_last_message(stderr) or f"running {command}"
        )


def _last_message(stderr: bytearray) -> str:
    lines = reversed(stderr.decode(errors="replace").splitlines())
    return next((line.removeprefix(_PREFIX) for line in lines if line.startswith(_PREFIX)), "")


async def _end(process: Process) -> None:
    with anyio.CancelScope(shield=True), contextlib.suppress(ProcessLookupError):
        if process.returncode is None:
            process.send_signal(signal.SIGTERM)
            with anyio.move_on_after(_SECONDS_TO_END):
                await process.wait()
        if process.returncode is None:
            process.kill()
        await process.aclose()
