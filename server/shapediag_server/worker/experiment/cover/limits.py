"""The recompile limits that torch holds each compile against."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from torch._dynamo import config, convert_frame

from shapediag_proto.v1 import probing_pb2 as pb
from shapediag_server.probe.inspection.frames import outward
from shapediag_server.worker.simulation.patches import around

# A program may set a limit to sys.maxsize.
_HIGHEST = 100_000


class Limits:
    """It takes torch's own counts, which are for each region and each object that a guard matches by id."""

    def __init__(self, enforced: bool) -> None:
        """Unless they are `enforced`, compiles go on past them, so that the answer can say what is needed."""
        self._enforced = enforced
        self.global_limit = min(config.recompile_limit, config.accumulated_recompile_limit, _HIGHEST)
        self._needed: dict[tuple[str, str, int], int] = {}
        around(convert_frame, "exceeds_recompile_limit")(self._exceeds)

    def seen(self) -> list[pb.ProbeLimit]:
        return [
            pb.ProbeLimit(site=site, setting=setting, limit=limit, needed=needed)
            for (site, setting, limit), needed in self._needed.items()
        ]

    def _exceeds(self, original: Callable[..., Any], cache_size: Any, compile_id: Any) -> Any:
        site = str(compile_id).rpartition("/")[0]
        # By now torch has put the argument of torch.compile, if there is one, into its config.
        setting = "torch.compile" if _has_own_limit() else "recompile_limit"
        self._note(
            site, setting, config.recompile_limit, cache_size.num_cache_entries_with_same_id_matched_objs
        )
        # torch 2.11 has no regions.
        total = getattr(cache_size, "total_cache_entries_all_regions", cache_size.num_cache_entries)
        earlier = max(total, compile_id.frame_compile_id)
        self._note(site, "accumulated_recompile_limit", config.accumulated_recompile_limit, earlier)
        return original(cache_size, compile_id) if self._enforced else (False, "")

    def _note(self, site: str, setting: str, limit: int, earlier_graphs: int) -> None:
        key = site, setting, max(min(limit, _HIGHEST), 0)
        self._needed[key] = max(self._needed.get(key, 0), earlier_graphs + 1)


def _has_own_limit() -> bool:
    """Whether the compile in progress is for a torch.compile(recompile_limit=), which torch 2.11 lacks."""
    code = convert_frame.ConvertFrameAssert.__call__.__code__
    converter = next(
        (each.f_locals["self"] for each in outward(sys._getframe()) if each.f_code is code), None
    )
    return getattr(converter, "_recompile_limit", None) is not None
