"""A report, for a notebook's output."""

from __future__ import annotations

import html
import io
import os
import re
import sys
from collections.abc import Callable

from shapediag_proto.errors import Error
from shapediag_proto.v1.report_pb2 import Report

# The files that a kernel pretends its cells are in.
_CELL_FILE = re.compile(r"[^\s\"'(]*ipykernel_\d+[\\/]\d+\.py")
PRE = '<pre style="white-space:pre;overflow-x:auto;line-height:1.3">{code}</pre>'


def report_html(read: Callable[[], Report], *, verbose: bool = False) -> str:
    """What `show` prints, in its colours. It sets no background, so that it suits any theme."""
    from rich.console import Console
    from rich.terminal_theme import TerminalTheme

    from shapediag.render.terminal import report_text

    try:
        text = report_text(read(), verbose=verbose)
    except Error as error:
        return PRE.format(code=html.escape(str(error)))
    # Black, red, green, yellow, blue, magenta, cyan and white, of a lightness that shows on dark and on light.
    colours = [
        (128,) * 3,
        (225, 70, 70),
        (40, 150, 70),
        (190, 130, 0),
        (70, 130, 230),
        (180, 90, 200),
        (20, 150, 170),
    ]
    theme = TerminalTheme((255,) * 3, (0,) * 3, [*colours, colours[0]])
    console = Console(file=io.StringIO(), record=True, force_jupyter=False, soft_wrap=True)
    console.print(text)
    return _with_cell_names(console.export_html(theme=theme, code_format=PRE, inline_styles=True))


def _with_cell_names(text: str) -> str:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell is None:
        return text
    for path in set(_CELL_FILE.findall(re.sub("<[^>]*>", " ", text))):
        if named := shell.compile.format_code_name(os.path.abspath(path)):
            text = text.replace(path, named[1]).replace(os.path.basename(path), named[1])
    return text
