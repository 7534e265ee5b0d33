"""The tools. Each docstring is what an agent reads."""

import itertools
import json
import shlex
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from shapediag._specs.launchers import is_launcher
from shapediag.mcp_server.commands import run, shortened

_INSTRUCTIONS = """\
For shape errors, specialization, recompiles and wrong results under torch.compile and torch.export.
Call trace for the cause, then fix. If fix finds nothing, it gives the lines, the condition and what it tried: write a
change yourself and call verify. Say that a change works only once fix or verify has said "verified"."""

Target = Annotated[
    str,
    Field(
        description="What to run, as on a command line: 'train.py', 'python train.py --epochs 1', '-m package.module', "
        "'torchrun --nproc-per-node 2 train.py', or a model as in 'model.py:Net --input 4x8 --dynamic 0 --export'."
    ),
]
Directory = Annotated[str, Field(description="The folder to run in. By default the server's own.")]
Timeout = Annotated[float | None, Field(description="Stop after this many seconds.", gt=0)]
Call = Context[Any, Any]
_READS = ToolAnnotations(read_only_hint=True)
# These would take back what a tool's annotations say, or its answer's form.
_REFUSED = ("--unconfined", "--allow-network", "--apply", "--force", "--output", "-o", "--format", "--issue")

server: MCPServer[Any] = MCPServer("shapediag", instructions=_INSTRUCTIONS, log_level="WARNING")


def _words(command: str, target: str, timeout: float | None, *options: str) -> list[str]:
    """Ours come first, since all that follows a launcher is the program's."""
    try:
        words = shlex.split(target)
    except ValueError as error:
        raise ToolError(f"cannot read the target: {str(error).lower()}") from None
    is_command = bool(words) and is_launcher(words[0], len(words) > 1)
    ours = () if is_command else itertools.takewhile("--".__ne__, words)
    if refused := [word for word in ours if word.partition("=")[0] in _REFUSED or word[:2] == "-o"]:
        raise ToolError(f"a target cannot hold {refused[0]}; put the program's own arguments after --")
    return [command, *options, *(["--timeout", str(timeout)] if timeout else []), *words]


@server.tool(structured_output=False)
async def trace(target: Target, context: Call, directory: Directory = "", timeout: Timeout = None) -> str:
    """Run a program once, and say which line causes each shape error, specialization or recompile.

    This is the program's own run: it writes files and uses the network as it does under plain Python.
    """
    answer = json.loads(await run(_words("trace", target, timeout, "--format", "json"), directory, context))
    return shortened(await run(["show", answer["trace"]], directory, context))


@server.tool(structured_output=False, annotations=_READS)
async def why(
    subject: Annotated[
        str, Field(description="A size (x.shape[0]), a symbol (s77), a guard id or FILE.py:LINE.")
    ],
    context: Call,
    directory: Directory = "",
) -> str:
    """Say where a size, a guard or a line's guards come from, in the newest trace of that folder."""
    return shortened(await run(["why", "--", subject], directory, context))


@server.tool(structured_output=False, annotations=_READS)
async def explain(
    text: Annotated[str, Field(description="An error message or a log of torch's.", min_length=1)],
    context: Call,
) -> str:
    """Say what a pasted error means. It runs nothing."""
    return shortened(await run(["explain", "-"], "", context, text))


@server.tool(structured_output=False, annotations=_READS)
async def check(target: Target, context: Call, directory: Directory = "", timeout: Timeout = None) -> str:
    """Say whether compiled or exported code gives eager mode's results, at other sizes too. It runs confined."""
    return shortened(await run(_words("check", target, timeout), directory, context))


@server.tool(structured_output=False)
async def export(
    target: Target,
    output: Annotated[str, Field(description="The file to write: NAME.pt2 or NAME.onnx.")],
    context: Call,
    module: Annotated[
        str, Field(description="A class, a variable or a submodule, if it calls several.")
    ] = "",
    force: Annotated[bool, Field(description="Replace files that exist.")] = False,
    directory: Directory = "",
    timeout: Timeout = None,
) -> str:
    """Export the model that a script calls in eager mode, with dynamic sizes, and check the saved file.

    It runs confined, and writes only the export and NAME_export.py. The target may hold --range NAME=LOW..HIGH and
    --static NAME.
    """
    options = [f"--output={output}", *[f"--module={module}"] * bool(module), *["--force"] * force]
    return shortened(await run(_words("export", target, timeout, *options), directory, context))


@server.tool(structured_output=False)
async def repro(
    target: Target,
    context: Call,
    output: Annotated[str, Field(description="The script to write.")] = "repro.py",
    finding: Annotated[str, Field(description="A finding's id. By default the first finding.")] = "",
    issue: Annotated[str, Field(description="A Markdown file for the draft of a report to PyTorch.")] = "",
    force: Annotated[bool, Field(description="Replace files that exist.")] = False,
    directory: Directory = "",
    timeout: Timeout = None,
) -> str:
    """Reduce a finding to a short script in plain torch, and say whether it is probably torch's bug.

    It runs confined, writes only those files, and sends nothing. PyTorch takes reports only from a person.
    """
    named = {"output": output, "finding": finding, "issue": issue}
    options = [*(f"--{name}={value}" for name, value in named.items() if value), *["--force"] * force]
    return shortened(await run(_words("repro", target, timeout, *options), directory, context))


@server.tool(structured_output=False)
async def fix(
    target: Target,
    context: Call,
    apply: Annotated[bool, Field(description="Write the fix to the files.")] = False,
    unsafe: Annotated[bool, Field(description="Allow a fix that loses inputs.")] = False,
    directory: Directory = "",
    timeout: Timeout = None,
) -> str:
    """Search for a change that repairs a program and keeps its results. It runs confined.

    It gives a verified diff; or else the lines, the condition that a fix must not need, and what it tried.
    """
    options = ["--apply"] * apply + ["--unsafe"] * unsafe
    return shortened(await run(_words("fix", target, timeout, *options), directory, context))


@server.tool(structured_output=False, annotations=_READS)
async def verify(
    target: Target,
    context: Call,
    patch: Annotated[str, Field(description="The change as a unified diff, not yet applied.")] = "",
    since: Annotated[
        str, Field(description="Or a git revision, such as HEAD: judge the edits made since.")
    ] = "",
    directory: Directory = "",
    timeout: Timeout = None,
) -> str:
    """Judge a change: verified, differs, not fixed or unknown. It runs confined, and changes no file."""
    options = ["--patch", "-"] * bool(patch) + [f"--since={since}"] * bool(since)
    return shortened(await run(_words("verify", target, timeout, *options), directory, context, patch))
