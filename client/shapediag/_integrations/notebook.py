"""Results as a notebook shows them, and the `%%shapediag` magic."""

from __future__ import annotations

import ast
import contextlib
import html
import traceback
from typing import Any

from shapediag._api.recording import Recording
from shapediag._api.result import explains_failure
from shapediag.backends.embedded import Embedded
from shapediag.render.notebook import PRE, report_html
from shapediag_proto.errors import Error


def register(shell: Any) -> None:
    def shapediag(line: str, cell: str) -> Any:
        """Record the compiles of this cell, and explain them: `%%shapediag [NAME] [--verbose]`.

        NAME becomes the recording, as in `with shapediag.record() as NAME:`.
        """
        return _run_cell(shell, line.split(), cell)

    # Or IPython would fill in any {name} and $name of the first line.
    shapediag._ipython_magic_no_var_expand = True  # type: ignore[attr-defined]
    shell.register_magic_function(shapediag, "cell")


def _run_cell(shell: Any, words: list[str], cell: str) -> Any:
    from IPython.core.error import UsageError
    from IPython.display import HTML, display

    names = [word for word in words if word not in ("-v", "--verbose")]
    if names[1:] or not all(name.isidentifier() for name in names):
        raise UsageError("write %%shapediag [NAME] [--verbose]")
    verbose = len(names) < len(words)
    statements, last = _compiled(shell, cell)
    recording = Recording(Embedded().new_place("cell"), "a notebook's cell")
    shell.user_ns.update(dict.fromkeys(names, recording))
    try:
        with recording:
            exec(statements, shell.user_global_ns, shell.user_ns)
            value = eval(last, shell.user_global_ns, shell.user_ns)
    except Exception as error:
        page = report_html(lambda: recording.report, verbose=verbose)
        with contextlib.suppress(Error):
            if explains_failure(recording.report) and not verbose:
                page += _folded(error)
        display(HTML(page))
        # The cell still fails, so that the cells after it do not run.
        raise
    display(HTML(report_html(lambda: recording.report, verbose=verbose)))
    return value


def _compiled(shell: Any, cell: str) -> tuple[Any, Any]:
    """The cell's statements, and the expression whose value it shows. Lines count from the magic's own."""
    source = "\n" * (len(cell) - len(cell.lstrip("\n")) + 1) + shell.transform_cell(cell)
    # IPython 8 advances its execution_count after the cell, and IPython 9 before it.
    number = len(shell.history_manager.input_hist_raw) - 1
    file = shell.compile.cache(source, number, raw_code=f"%%shapediag\n{cell}")
    body = shell.transform_ast(ast.parse(source, file)).body
    last = (
        body.pop().value if body and isinstance(body[-1], ast.Expr) else ast.parse("None", mode="eval").body
    )
    return (
        shell.compile(ast.Module(body, []), file, "exec"),
        shell.compile(ast.Expression(last), file, "eval"),
    )


def _folded(error: Exception) -> str:
    """The traceback as something to unfold. IPython then prints one line in its place."""
    entry = error.__traceback__
    text = html.escape("".join(traceback.format_exception(type(error), error, entry and entry.tb_next)))
    line = f"{type(error).__name__}: explained above, with its traceback"
    error._render_traceback_ = lambda: [line]  # type: ignore[attr-defined]
    return f"<details><summary>torch's traceback</summary>{PRE.format(code=text)}</details>"
