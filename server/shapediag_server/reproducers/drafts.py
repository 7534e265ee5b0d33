"""A report in the form of PyTorch's template for bugs of torch.compile."""

from __future__ import annotations

import re

from shapediag_proto.v1 import repro_pb2 as out
from shapediag_proto.v1 import reproducing_pb2 as pb

_OUTCOMES = {
    "same": "the same problem",
    "passes": "passes",
    "other": "fails in another way",
    "unknown": "not known",
}
_MOST_LINES, _MOST_HEADLINE = 120, 200
# Up to and with the last folder that says nothing of what the file is.
_FOLDERS = re.compile(
    r"""(?<![\w:/.)\]])/(?:[^\s/'"]+/)*?(?:site|dist)-packages/|(?<![\w:/.)\]])/(?:[^\s/'"]+/)+"""
)
_QUOTED_PATH = re.compile(r'"/(?:[^"\n]*/(?:site|dist)-packages/|[^"\n]*/)')


def without_folders(text: str) -> str:
    return _FOLDERS.sub("", _QUOTED_PATH.sub('"', re.sub(r"[^\s\"']*/(?=repro\.py)", "", text)))


def draft(answer: out.Reproducer, plain: pb.ScriptOutcome) -> str:
    """All of it comes from the script and its runs, and none from the user's program."""
    lines = without_folders(plain.traceback).splitlines()
    if len(lines) > _MOST_LINES:
        lines = ["...", *lines[-_MOST_LINES:]] if plain.type else [*lines[:_MOST_LINES], "..."]
    logs = "\n".join(lines) or "It raises nothing."
    headline = without_folders(plain.message).strip().partition("\n")[0][:_MOST_HEADLINE]
    rows = (f"| {each.way} | {_OUTCOMES[each.outcome]} |" for each in answer.ablations)
    parts = [
        "### 🐛 Describe the bug",
        f"This script {answer.confirmed.partition(':')[0]}.",
        *[f"> {headline}"] * bool(plain.type and headline),
        f"```python\n{answer.script}```",
        *["\n".join(["| Run with | Result |", "|---|---|", *rows])] * bool(answer.ablations),
        "### Error logs",
        f"````\n{logs}\n````",
        "### Versions",
        "\n".join(
            ["```", *(f"{name}: {version}" for name, version in sorted(plain.versions.items())), "```"]
        ),
    ]
    return "\n\n".join(parts) + "\n"
