"""Each of torch's messages about shapes is known whole, and in the pieces that people paste."""

import re
from pathlib import Path

import pytest

from shapediag_server.analysis.queries.explain import explain
from shapediag_server.torchtext.messages.classify import classify, read
from shapediag_server.torchtext.messages.families import BY_SLUG


def load():
    messages, family = [], ""
    for line in Path(__file__).with_name("torch_messages.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            family = line.strip("[]")
        elif line.startswith(" "):
            messages[-1][1].append(line.strip())
        elif line and not line.startswith("#"):
            messages.append((family, [line]))
    return messages


MESSAGES = load()
FAMILIES = sorted({family for family, _ in MESSAGES})
TRACEBACK = 'Traceback (most recent call last):\n  File "net.py", line 9, in forward\n    y = step(x)\n'


def whole(lines):
    return "\n".join(line.removeprefix("+ ") for line in lines)


def pieces(family, lines):
    yield lines[0]
    yield whole(lines[:2])
    yield from (line.removeprefix("+ ") for line in lines if line.startswith("+ "))
    # Without its type, such a message is only a sentence with a size in it.
    if not BY_SLUG[family].by_look and not re.search("TODO: ", lines[0]):
        yield re.sub(r"^[A-Z]\w+: ", "", lines[0])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_whole_message_gets_its_family(family):
    texts = [whole(lines) for each, lines in MESSAGES if each == family]
    texts += [TRACEBACK + text for text in texts if re.match(r"[A-Z]\w+: ", text)]
    assert [text for text in texts if [each.match.family for each in read(text).located] != [family]] == []


@pytest.mark.parametrize("family", FAMILIES)
def test_a_line_or_two_get_the_kind(family):
    texts = {text for each, lines in MESSAGES if each == family for text in pieces(family, lines)}
    assert [text for text in texts if {each.kind for each in explain(text)} != {BY_SLUG[family].kind}] == []


def test_words_with_several_causes_are_left_to_a_trace():
    text = "IndexError: Dimension out of range (expected to be in range of [-2, 1], but got 2)"
    assert classify(text) is None
    assert classify(text, text_only=True).family == "rank"


@pytest.mark.parametrize(
    "text",
    [
        "IndexError: list index out of range",
        "RuntimeError: gather(): Expected dtype int32/int64 for index, but got torch.float32",
        "ValueError: expected 2 workers, got 3",
        "AssertionError: Expected len(index) == len(size)",
        "My plan:\n- 1/2: the model is exported\n- 2/2: it is served",
    ],
)
def test_similar_words_are_not_taken_for_shapes(text):
    assert explain(text) == []
