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
        "OSError: the s3 bucket is not reachable",
        "RuntimeError: cannot read (s3://models/net.pt)",
        "TypeError: cannot cast (u8, u32)",
        "Error while creating guard:\nName: ''\n    Source: shape_env",
        "TypeError: export() got an unexpected keyword argument 'dynamic_shapes'",
        "AttributeError: 'Add' object has no attribute 'weight'",
        "ValueError: dynamic quantization is not supported for this layer",
        "InductorError: OverflowError: cannot convert float infinity to integer",
        "InductorError: KeyError: 'buf3'",
        "Non-zero status code returned while running Concat node. Status Message: Failed to allocate",
        "AssertionError: Expected len(index) == len(size)",
        "My plan:\n- 1/2: the model is exported\n- 2/2: it is served",
    ],
)
def test_similar_words_are_not_taken_for_shapes(text):
    assert explain(text) == []


def frame(file):
    return f'  File "{file}", line 3, in f\n    g()\n'


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (frame("plot.py") + frame("lib/sympy/core/add.py") + "TypeError: odd", ["not_shape"]),
        (
            frame("torch_tensorrt/a.py") + frame("lib/sympy/core/add.py") + "TypeError: odd",
            ["symbolic_unsupported"],
        ),
        (frame("net.py") + frame("lib/coremltools/convert.py") + "TypeError: odd", []),
        ("AttributeError: module 'sympy' has no attribute 'printing'", ["not_shape"]),
        ("Could not guard on data-dependent expression u0 > 3\nAssertionError: (u0, 4)", ["data_dependent"]),
    ],
)
def test_the_surroundings_decide_a_message_that_is_not_known(text, kinds):
    assert [each.kind for each in explain(text)] == kinds


@pytest.mark.parametrize(
    ("text", "said", "unsaid"),
    [
        ("AssertionError: SymInt graph input is not implemented yet.", "serialized", "schema"),
        ("AttributeError: 'NestedIntNode' object has no attribute 'expr'", "nested tensor", "dynamic=False"),
        ("Unknown call_function target: <function sym_not at 0x1>", "sym_not", "torch.compile"),
        (
            "InductorError: PendingUnbackedSymbolNotFound: Pending unbacked symbols {u0}",
            "Inductor",
            "fake kernel",
        ),
        ("ETensor rank is immutable old: 1 new: 2", "number of dimensions", "pad"),
        ("AssertionError: Guard failed: x.dim() == 2", "number of dimensions", "pad"),
    ],
)
def test_the_advice_fits_the_message(text, said, unsaid):
    [answer] = map(str, explain(text))
    assert said in answer
    assert unsaid not in answer
