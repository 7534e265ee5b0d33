"""The pytest plugin. pytest loads it in every project, so all else is imported on first use."""

from __future__ import annotations

import argparse
import functools
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from shapediag._integrations.testing import FixtureRecording


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("shapediag", "PyTorch shape diagnostics")
    group.addoption(
        "--shapediag", action="store_true", help="Record each test, and explain those that fail on shapes."
    )
    group.addoption(
        "--shapediag-update", action="store_true", help="Write baselines instead of checking them."
    )
    group.addoption("--shapediag-checked", action="store_true", help=argparse.SUPPRESS)


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("shapediag"):
        from shapediag._integrations.testing import SuiteRecorder

        config.pluginmanager.register(SuiteRecorder())


@pytest.fixture
def shapes(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[FixtureRecording]:
    """A shapediag recording of this test, which starts with torch.compile's caches empty."""
    from shapediag._integrations.testing import FixtureRecording

    # Otherwise what this test compiles would depend on the tests before it.
    if dynamo := sys.modules.get("torch._dynamo"):
        dynamo.reset()
    recording = FixtureRecording(tmp_path_factory.mktemp("shapediag") / "test.sdtrace", request)
    with recording:
        yield recording


@pytest.fixture
def check_results(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Fails unless `shapediag check` says `agrees` of a target, or of this very test if it is given none."""
    from shapediag._integrations.testing import check_results

    return functools.partial(check_results, request)
