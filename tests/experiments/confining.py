"""Folders that any user can reach, what is in them, and commands confined in them."""

import contextlib
import hashlib
import http.server
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from shapediag_server.confinement.plan import LANDLOCK, NAMESPACES, Plan, read_refusals
from shapediag_server.jobs import protections
from shapediag_server.jobs.scratch import remove_scratch
from tests.experiments import machines

PROTECTIONS = {
    "namespaces": NAMESPACES,
    "user": NAMESPACES,
    "container": LANDLOCK,
    "container_user": LANDLOCK,
}


def require(kind):
    if kind in PROTECTIONS and (obstacle := protections.obstacle(PROTECTIONS[kind])):
        pytest.skip(obstacle)


@contextlib.contextmanager
def open_folder():
    """pytest's own are closed to other users."""
    folder = Path(tempfile.mkdtemp(prefix="confined-")).resolve()
    folder.chmod(0o755)
    try:
        yield folder
    finally:
        remove_scratch(folder)


def snapshot(folder, but=(".shapediag",)):
    """The content, mode, time and extended attributes of everything in it."""
    found = {}
    for path in Path(folder).rglob("*"):
        if not set(but) & set(path.parts):
            status, is_file = path.lstat(), path.is_file() and not path.is_symlink()
            content = (hashlib.sha256(path.read_bytes()).hexdigest(), status.st_mtime_ns) if is_file else None
            attributes = os.listxattr(path, follow_symlinks=False)
            found[str(path.relative_to(folder))] = content, status.st_mode, attributes
    return found


def confine(kind, folder, program, *args, allow_network=False):
    """The finished process, and what was refused."""
    require(kind)
    with open_folder() as scratch:
        machines.hand_over(kind, scratch)
        plan = Plan(PROTECTIONS[kind], [str(scratch)], [str(folder)], allow_network)
        command = protections.confined(plan, [sys.executable, "-I", "-c", program, *map(str, args)])
        run = subprocess.run(
            machines.on(kind, *command), cwd=folder, capture_output=True, text=True, timeout=120
        )
        return run, [each.what for each in read_refusals(scratch)]


@contextlib.contextmanager
def mock_server():
    """Its port, and the path of each request that it gets."""
    calls = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(self.path)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *args):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_port, calls
        server.shutdown()
