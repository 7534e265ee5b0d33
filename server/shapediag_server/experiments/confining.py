"""How a job's experiments are confined, and what to tell the user when that stood in a program's way."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from shapediag_proto.errors import Error
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.confinement.plan import LANDLOCK, NAMESPACES, Plan, Refusal
from shapediag_server.jobs import protections

# Without these, a library waits and tries again before it turns to what it has on disk.
_OFFLINE = {"HF_HUB_OFFLINE": "1", "WANDB_MODE": "offline", "ORT_DISABLE_TELEMETRY": "1"}
_ON_LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "TP_SOCKET_IFNAME": "lo"}
_HUB_ERRORS = ("LocalEntryNotFoundError", "OfflineModeIsEnabled")


class Confinement:
    def __init__(self, spec: pb.JobSpec) -> None:
        """Raises `Error` where there is none to be had, unless the job asks for none."""
        self._spec = spec
        self.protection = "" if spec.unconfined else protections.best()
        if not self.protection and not spec.unconfined:
            raise Error(
                f"this system cannot confine the program ({protections.why_none()}); "
                "--unconfined runs it all the same, with all its effects",
                "FAILED_PRECONDITION",
            )
        self.is_offline = bool(self.protection) and not spec.allow_network

    def plan(self, shared: Path) -> Plan | None:
        spec = self._spec
        script = os.path.join(spec.working_directory, os.path.dirname(spec.script))
        expected = [spec.working_directory, script, os.path.expanduser("~"), tempfile.gettempdir()]
        return Plan(self.protection, [str(shared)], expected, spec.allow_network) if self.protection else None

    @property
    def environment(self) -> dict[str, str]:
        return _OFFLINE | _ON_LOOPBACK if self.is_offline else {}

    @property
    def summary(self) -> str:
        if not self.protection:
            return "unconfined: all its effects are real"
        network = "it has no network" if self.is_offline else "its network requests are real"
        return f"confined: its writes are dropped, and {network}"

    def switch_to_landlock(self) -> bool:
        """Return whether it did. It is slower than overlays, and takes the few writes that they refuse."""
        if self.protection != NAMESPACES or protections.obstacle(LANDLOCK):
            return False
        self.protection = LANDLOCK
        return True

    def downloads_behind(self, failures: Sequence[Failure]) -> list[Refusal]:
        """Hugging Face's libraries were told that they are offline, so the kernel saw no attempt."""
        types = {
            link.type.rpartition(".")[2] for failure in failures if failure.fatal for link in failure.chain
        }
        is_refused = (
            self.is_offline and not types.isdisjoint(_HUB_ERRORS) and not os.environ.get("HF_HUB_OFFLINE")
        )
        return [Refusal("network", "a download from Hugging Face")] if is_refused else []


def describe(refusals: Sequence[Refusal]) -> str:
    """confinement refused a connection to 127.0.0.1:8080, which --allow-network permits"""
    has_network = any(refusal.kind == "network" for refusal in refusals)
    shown = [refusal.what for refusal in refusals if refusal.kind == "network" or not has_network]
    option = "--allow-network" if has_network else "only --unconfined"
    return f"confinement refused {listed(shown, 2)} ({option} permits that)"
