"""Writes docs/findings.md from the catalog of findings. `make docs` runs it."""

from __future__ import annotations

from pathlib import Path

import jinja2

from shapediag_server import known_repairs
from shapediag_server.analysis.findings.catalog import KINDS

_HERE = Path(__file__).parent
PAGE = _HERE.parent / "findings.md"


def render() -> str:
    template = jinja2.Template(
        (_HERE / "findings.md.jinja").read_text(encoding="utf-8"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return template.render(kinds=KINDS.values(), repairs=known_repairs.every())


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
