"""One catalog serves traces, pasted errors and the reference page."""

import re
import string

import pytest

from docs.reference.generate import PAGE, render
from shapediag_server.analysis.findings.catalog import KINDS, PASTED
from shapediag_server.torchtext.messages.families import BY_SLUG, FAMILIES, ORDINARY


def test_every_family_has_an_entry_and_every_pasted_entry_a_family():
    assert sorted((family.kind, family.slug) for family in FAMILIES) == sorted(PASTED)


@pytest.mark.parametrize("name", KINDS)
def test_each_mechanism_stands_once_and_is_described(name):
    kind = KINDS[name]
    assert kind.name == name
    assert len({each.slug for each in kind.mechanisms}) == len(kind.mechanisms)
    assert all(each.summary or each.pasted for each in kind.mechanisms)


def test_texts_name_only_what_their_family_can_read():
    for (kind, slug), entry in PASTED.items():
        patterns = [each for wording in BY_SLUG[slug].wordings for each in (wording.marker, wording.details)]
        groups = {name for pattern in patterns for name in pattern.groupindex}
        # These two are read from the traceback, and not by a family's patterns.
        groups |= {"error"} if slug == ORDINARY.slug else set()
        groups |= {"expression"} if kind == "division_by_zero" else set()
        texts = (*entry.titles, *entry.reads)
        assert {
            name for text in texts for _, name, _, _ in string.Formatter().parse(text) if name
        } <= groups, slug


def test_no_setting_poses_as_words():
    for entry in PASTED.values():
        for each in entry.suggestions:
            assert not re.search(r"= ?(True|False)", getattr(each, "words", "")), each


def test_the_reference_page_is_fresh():
    assert PAGE.read_text(encoding="utf-8") == render(), "docs/findings.md is stale: run make docs"
