"""The engine's sweeps, which run beside their caller and not behind a server."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from shapediag._specs.targets import Options, make_spec
from shapediag.backends.embedded import home
from shapediag_proto.errors import Error
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1.sweep_pb2 import Checks
from shapediag_server.engine import version
from shapediag_server.store import Store
from shapediag_server.sweeps.expected import Expected
from shapediag_server.sweeps.rows import has_failed
from shapediag_server.sweeps.sweeper import Sweeper
from shapediag_server.sweeps.targets import Target, select

__all__ = ["Expected", "Sweeper", "Target", "has_failed", "prepare", "select", "spec_of", "version"]


def prepare(
    targets: Sequence[Target],
    options: Options,
    torchbench: Path | None,
    *,
    time: bool,
    send_files: bool,
    count_breaks: bool = False,
) -> Sweeper:
    jobs = [(target, spec_of(target, options, torchbench)) for target in targets]
    for _, spec in jobs if send_files else ():
        from shapediag._specs.sources import attach_sources

        if spec.HasField("zoo") and not spec.zoo.is_folder:
            # It needs no files, and the node may not have this directory.
            spec.ClearField("working_directory")
        else:
            attach_sources(spec, options.get("include", ()), pb.Limits())
    gpu = (options.get("device") or "").startswith("cuda")
    return Sweeper(Store(home()), jobs, Checks(time=time, gpu=gpu, count_breaks=count_breaks))


def spec_of(target: Target, options: Options, torchbench: Path | None) -> pb.JobSpec:
    zoo, _, name = target.text.rpartition(":")
    if target.listed or zoo == "torchbench":
        # Set directly, so that a file which happens to have the name is not run instead.
        spec = make_spec("timm:", options)
        spec.label = target.text
        spec.zoo.CopyFrom(pb.ZooModel(zoo=zoo, name=name))
        if zoo == "torchbench" and torchbench:
            spec.import_paths.append(str(torchbench.absolute()))
        return spec
    spec = make_spec(target.text, options)
    if spec.script.endswith((".csv", ".tsv", ".txt", ".md")):
        raise Error(f"{target.text} is not a script; to run the models of a table, use --table {target.text}")
    if spec.script or spec.module:
        # A script compiles as it likes, and the options are for the models beside it.
        spec.ClearField("model")
    return spec
