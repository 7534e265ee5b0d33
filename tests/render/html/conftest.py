import pytest

import shapediag
from tests.browser import Browser, find_chromium
from tests.render.html import recordings


@pytest.fixture(scope="session")
def chromium():
    if not find_chromium():
        pytest.skip("there is no browser: install chromium and chromium-driver")
    with Browser() as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    chromium.resize(1280)
    return chromium


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """Gives the result of a trace's bytes, and the address of its page."""

    def publish(trace):
        folder = tmp_path_factory.mktemp("page")
        (folder / "run.sdtrace").write_bytes(trace)
        result = shapediag.load(folder / "run.sdtrace")
        (folder / "page.html").write_text(result.to_html(), encoding="utf-8")
        return result, (folder / "page.html").as_uri()

    return publish


@pytest.fixture(scope="session")
def project(published):
    return published(recordings.project())
