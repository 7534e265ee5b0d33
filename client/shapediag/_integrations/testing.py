"""What the pytest plugin does once it is used."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from shapediag._api.recording import Recording
from shapediag.backends.embedded import Embedded
from shapediag_proto.errors import Error

_MAX_NAME = 100


class FixtureRecording(Recording):
    def __init__(self, path: Path, request: pytest.FixtureRequest) -> None:
        super().__init__(path, request.node.nodeid)
        self._update = request.config.getoption("shapediag_update")
        test = ".".join(
            node.name for node in request.node.listchain() if isinstance(node, (pytest.Class, pytest.Item))
        )
        self._baseline = request.path.parent / "__shapes__" / request.path.stem / f"{_file_name(test)}.json"

    def assert_baseline(self, path: str | os.PathLike[str] | None = None) -> None:
        """By default each test has a file of its own, so that parallel workers never write the same one."""
        __tracebackhide__ = True
        path = self._baseline if path is None else path
        if self._update:
            self.save_baseline(path)
        elif not os.path.exists(path):
            raise AssertionError(f"there is no baseline {os.fspath(path)}; write it with --shapediag-update")
        else:
            try:
                super().assert_baseline(path)
            except AssertionError as error:
                raise AssertionError(f"{error}\nif this is intended, run with --shapediag-update") from None


def check_results(
    request: pytest.FixtureRequest, target: str | os.PathLike[str] | None = None, **options: Any
) -> None:
    """A test is checked by running it again as an experiment. There, this does nothing."""
    __tracebackhide__ = True
    from shapediag._api.client import assert_agrees

    if request.config.getoption("shapediag_checked"):
        return
    if target is None:
        test = str(request.path) + request.node.nodeid[request.node.nodeid.index("::") :]
        # Options such as xdist's would take the test to another process, or run others beside it.
        target, options["args"] = "-m pytest", [test, "--shapediag-checked", "-o", "addopts=", "-q"]
    assert_agrees(target, **options)


def _file_name(test: str) -> str:
    plain = re.sub(r"[^\w.\[\]=,+-]", "_", test, flags=re.ASCII)[:_MAX_NAME]
    return (
        plain if plain == test else f"{plain}-{hashlib.sha256(test.encode(errors='replace')).hexdigest()[:8]}"
    )


class SuiteRecorder:
    """Records each test with its set-up, and keeps only the traces that explain a failure."""

    def __init__(self) -> None:
        # Found now, since a test may change the working directory.
        self._store = Embedded()
        self._scratch = Path(tempfile.mkdtemp(prefix="shapediag-"))
        self._recording: Recording | None = None
        self._unable = self._in_test = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._stop(None)
        self._start(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        self._in_test = True
        yield
        self._in_test = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        report = (yield).get_result()
        # A report that comes while the test runs is a subtest's.
        if (call.when == "setup" and report.passed) or (self._in_test and not report.failed):
            return
        recording = self._stop(call.excinfo.value if call.excinfo and report.failed else None)
        if recording is None or not report.failed:
            return
        try:
            text = self._explanation(recording, item)
        except Exception as error:
            # A fault in a diagnosis must not cost the user the rest of the run.
            text = f"the failure could not be explained: {type(error).__name__}: {error}"
        if self._in_test:
            self._start(item)
        if text and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("shapediag", text)
        elif text:
            report.sections.append(("shapediag", text))

    def pytest_unconfigure(self) -> None:
        self._stop(None)
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _start(self, item: pytest.Item) -> None:
        if not self._unable:
            try:
                self._recording = Recording(self._scratch / "test.sdtrace", item.nodeid).__enter__()
            except Error as error:
                self._unable = True
                warnings.warn(pytest.PytestWarning(f"--shapediag records nothing: {error}"), stacklevel=1)

    def _stop(self, error: BaseException | None) -> Recording | None:
        recording, self._recording = self._recording, None
        if recording is not None:
            recording.__exit__(None, error, None)
        return recording

    def _explanation(self, recording: Recording, item: pytest.Item) -> str:
        from shapediag.render.terminal import findings_text, short_path

        about_shapes = [each for each in recording.findings if each.kind not in ("not_shape", "unknown")]
        errors = [each for each in about_shapes if each.severity == "error"]
        # A test that counts compiles fails on an assertion of its own.
        findings = errors or [each for each in about_shapes if each.severity == "warning"]
        if not findings:
            return ""
        kept = shutil.copyfile(recording.path, self._store.new_place(item.name))
        lines = [] if errors else ["the test did not fail on a shape error, but this may be related:", ""]
        lines += [findings_text(findings, verbose=False).plain, ""]
        lines += [f"the trace is incomplete: {gap}" for gap in recording.report.gaps]
        return "\n".join([*lines, f"for more: shapediag show {short_path(str(kept))}"])
