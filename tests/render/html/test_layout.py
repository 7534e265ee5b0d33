"""The page in windows of each width."""

import pytest

from tests.render.html.measures import layout_faults

pytestmark = pytest.mark.parametrize("width", [400, 640, 1280])


def test_words_are_whole_axes_are_legible_and_nothing_scrolls_sideways(browser, project, width):
    browser.resize(width)
    browser.open(project[1])

    assert layout_faults(browser) == {}


def test_the_menu_hides_no_heading(browser, project, width):
    browser.resize(width)
    browser.open(project[1])

    for section in ("findings", "source", "sizes"):
        browser.click(f"nav a[href='#{section}']")
        assert browser.run(
            "const heading = document.querySelector(':target h2'), box = heading.getBoundingClientRect();"
            "return document.elementFromPoint(box.left + 1, box.top + 1) === heading"
        )
