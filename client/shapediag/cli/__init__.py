"""The command line: one module per command. Private to shapediag."""

from __future__ import annotations

import gc
import os
import sys

from shapediag_proto.errors import Error


def _from_os(error: OSError) -> Error:
    try:
        os.getcwd()
    except OSError:
        return Error("the working directory has been removed")
    return Error.from_os(f"use {error.filename}" if error.filename else "go on", error)


def _run() -> None:
    match sys.argv[1:]:
        # Loading the parser would take longer than this whole answer.
        case ["show", *names] if len(names) <= 1 and not "".join(names).startswith("-"):
            from shapediag.cli._showing import open_trace, show

            show(open_trace(next(iter(names), None), None))
        case _:
            from shapediag.cli._app import run

            run()


def main() -> None:
    if not {"serve", "lsp", "sweep"} & set(sys.argv[1:2]):
        # Modules and one trace's model are many objects and little garbage.
        gc.set_threshold(200_000)
    try:
        _run()
    except KeyboardInterrupt:
        sys.exit(130)
    except (Error, OSError) as error:
        print(f"shapediag: {error if isinstance(error, Error) else _from_os(error)}", file=sys.stderr)
        sys.exit(2)
    except Exception:
        import traceback

        # Python's own status would be 1, which says that the target failed.
        traceback.print_exc()
        print("shapediag: this is a bug in shapediag; please report it with the lines above", file=sys.stderr)
        sys.exit(2)
    finally:
        # Python's last collection would take apart every module, only for the process to end.
        gc.freeze()
