"""The page of a `cover`."""

import itertools
import re

import pytest

from tests.render.html import recordings
from tests.render.html.measures import layout_faults

pytestmark = pytest.mark.slow
TOO_FEW = ("batch=2,length=252,flag=0", "batch=3,length=255,flag=0")
# For each call: its number, the title of its plane, and that of the area under it.
CALLS = """
return [...document.querySelectorAll(".call circle")].map((call) => {
  call.scrollIntoView({block: "center"});
  const box = call.getBoundingClientRect();
  const area = document.elementsFromPoint(box.x + box.width / 2, box.y + box.height / 2).find((e) => e.matches("rect"));
  return [+call.parentElement.textContent, call.closest(".sheet").querySelector("h3").innerText, area.textContent];
});
"""


@pytest.fixture(scope="module")
def plan(published):
    return published(recordings.covered())


@pytest.fixture(scope="module")
def too_few(published):
    return published(recordings.covered(*TOO_FEW))


def requests(browser, kind):
    """Each batch, length and flag that is drawn in an area of this class."""
    titles = browser.run(
        "return [...document.querySelectorAll(`.sheet ${arguments[0]}`)]"
        ".map((e) => [e.textContent, e.closest('.sheet').querySelector('h3').innerText])",
        kind,
    )
    found = set()
    for title, held in titles:
        spans = re.findall(r"(?:batch|length) (\d+)(?:\.\.(\d+))?", title)
        values = (range(int(low), int(high or low) + 1) for low, high in spans)
        found.update(itertools.product(*values, [int(held.removeprefix("flag="))]))
    return found


def test_each_call_is_drawn_on_a_graph_that_it_made(browser, plan):
    found = plan[0]._coverage()
    browser.open(plan[1])

    drawn = browser.run(CALLS)

    assert sorted(number for number, _, _ in drawn) == list(range(1, len(found.calls) + 1))
    assert {held for _, held, _ in drawn} == {"flag=0", "flag=1"}
    for number, held, area in drawn:
        assert held == f"flag={found.calls[number - 1].values['flag']}"
        (graph,) = [each for each in found.graphs if each.id == area.rpartition(": ")[2]]
        # The first call's graph is static, and a later one takes its requests over.
        assert graph.call == number or number == 1


def test_with_too_few_calls_red_is_where_no_graph_serves(browser, too_few):
    browser.open(too_few[1])

    served, red = requests(browser, "[class^=area]"), requests(browser, ".recompiles")

    assert served == set(itertools.product((2, 3), range(250, 257), [0]))
    assert {each for each in red if not each[2]} == set(
        itertools.product((1, 2, 3), range(250, 291), [0])
    ) - served
    (summary,) = browser.texts("#summary")
    assert "recompiles" in summary and "no shape problems" not in summary


def test_the_line_that_refuses_is_a_link(browser, too_few):
    browser.open(too_few[1])

    browser.click("#warm-up p.aside a")

    assert "raise ValueError" in browser.texts(":target .text")[0]


@pytest.mark.parametrize("width", [400, 640, 1280])
def test_the_plane_is_legible(browser, too_few, width):
    browser.resize(width)
    browser.open(too_few[1])

    assert layout_faults(browser) == {}
