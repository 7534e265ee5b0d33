"""The commands by job, each with an example, and where a command's own words end."""

from __future__ import annotations

from typing import Any, NamedTuple

from typer.core import TyperCommand, TyperGroup

from shapediag._specs.nearest import nearest
from shapediag_proto.errors import Error


class Usage(NamedTuple):
    does: str
    # After "shapediag NAME".
    example: str


# Each is the function `command` in the module of that name.
JOBS = {
    "Find a cause": {
        "trace": Usage("Run a program, and explain its compiles", "python train.py --epochs 3"),
        "show": Usage("Explain a trace again", "--verbose"),
        "why": Usage("Tell the life of a size, a guard or a line", "'x.shape[1]'"),
        "explain": Usage("Say what a pasted error means", "error.txt"),
        "import": Usage("Make a trace from a TORCH_TRACE log", "logs/"),
        "profile": Usage("Show where symbolic reasoning took its time", "--top 10"),
        "report": Usage("Write one HTML page to share", "-o report.html"),
    },
    "Repair it": {
        "fix": Usage("Find a change, and check it against eager mode", "train.py --apply"),
        "verify": Usage("Judge a change of your own", "train.py --since HEAD"),
        "repro": Usage("Write a short script that fails in the same way", "train.py -o repro.py"),
    },
    "Export, check results, or serve without recompiles": {
        "export": Usage(
            "Export the model that a script calls, with dynamic sizes", "predict.py -o model.pt2"
        ),
        "check": Usage("Compare compiled results with eager mode, at many sizes", "python train.py"),
        "sizes": Usage("Say which sizes each graph accepts", "model.pt2 --try x=4x17"),
        "cover": Usage(
            "Find the warm-up calls after which nothing recompiles", "serve.py:serve --range batch=1..32"
        ),
    },
    "Guard it in CI": {
        "diff": Usage("Compare what two runs accept", "old.sdtrace new.sdtrace"),
        "sweep": Usage("Run many models, and group their failures", "'timm:resnet*' -o results.html"),
        "triage": Usage("Group the failures of a results table", "results.csv"),
    },
    "Keep traces": {
        "list": Usage("List the stored traces", "--format json"),
        "upload": Usage("Add a trace to a store", "run.sdtrace --server gpu-box:7433"),
        "prune": Usage("Delete stored traces", "--keep 20"),
    },
    "Set up": {
        "doctor": Usage("Check that an installation can record", "--python .venv"),
        "serve": Usage("Run programs for other machines", "--listen unix:/tmp/shapediag.sock"),
        "lsp": Usage("Show findings in an editor", ""),
        "mcp": Usage("Serve a coding agent", ""),
    },
}
COMMANDS = {name: usage for commands in JOBS.values() for name, usage in commands.items()}
_RUN_A_COMMAND = ("trace", "fix", "verify", "check", "export", "repro")


def example(name: str) -> str:
    return f"shapediag {name} {COMMANDS[name].example}".rstrip()


def unknown_command(word: str) -> Error:
    if word.endswith(".py") or word.startswith(("python", "torchrun", "pytest")):
        return Error(f"{word} is not a command; to record it, write `shapediag trace {word} ...`")
    offer = f"did you mean {near}?" if (near := nearest(word, COMMANDS)) else "`shapediag --help` lists them"
    return Error(f"there is no command {word}; {offer}")


class Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, commands in JOBS.items():
            with formatter.section(job):
                for name, usage in commands.items():
                    formatter.write(f"  {name:<9}{usage.does}\n{'':<13}{example(name)}\n")


class Command(TyperCommand):
    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Example"):
            formatter.write(f"  {example(str(self.name))}\n")

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, self._separated(ctx, args) if self.name in _RUN_A_COMMAND else args)

    def _separated(self, ctx: Any, args: list[str]) -> list[str]:
        """With `--` before a command such as `python train.py -o out`, since its options are not ours."""
        from shapediag._specs.launchers import is_launcher, refuse_mistyped

        takes_value = {
            name: not getattr(each, "is_flag", False)
            for each in self.get_params(ctx)
            for name in (*each.opts, *each.secondary_opts)
            if name.startswith("-")
        }

        def is_ours(word: str) -> bool:
            return word == "--" or word.partition("=")[0] in takes_value or word[:2] in takes_value

        at, target = 0, ""
        while at < len(args) and (word := args[at]) != "--":
            if word.startswith("-m") and not target:
                target = " ".join(args[at : at + 1 + (word == "-m")])
            if word.startswith("--") and not is_ours(word) and target and not nearest(word, takes_value, 0.8):
                command = f"shapediag {self.name} {'python ' * (':' not in target)}{target}"
                raise Error(
                    f"there is no option {word}; to pass it to the program, write "
                    f"`{command} {'-- ' * (':' in target)}{word} ...`"
                )
            if not word.startswith("-") and not target:
                target, has_arguments = word, not all(map(is_ours, args[at + 1 : at + 2]))
                if is_launcher(word, has_arguments):
                    return [*args[:at], "--", *args[at:]]
                if has_arguments:
                    refuse_mistyped(word)
            at += 2 if takes_value.get(word) else 1
        return args
