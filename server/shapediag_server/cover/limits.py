"""How a plan stands to torch's recompile limits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from shapediag_proto.v1 import probing_pb2 as pb

# As in ProbeLimit.
_ARGUMENT, _ACCUMULATED = "torch.compile", "accumulated_recompile_limit"


@dataclass(frozen=True)
class Limits:
    # For a function that no warm-up call has compiled.
    default: int = 0
    seen: Sequence[pb.ProbeLimit] = ()

    @property
    def highest(self) -> int:
        """Of the limits on the recompiles of one function."""
        return max([self.default, *(each.limit for each in self.seen if each.setting != _ACCUMULATED)])

    @property
    def exceeded(self) -> list[pb.ProbeLimit]:
        """The one that needs most comes first."""
        return sorted((each for each in self.seen if each.needed > each.limit), key=lambda each: -each.needed)

    def allowed(self, site: str, graphs: int) -> int:
        """How many graphs a function may have in all, if it has so many and all further ones count alike."""
        spare = [each.limit - each.needed for each in self.seen if each.site == site]
        return graphs + min(spare) if spare else self.default


def describe(limit: pb.ProbeLimit, function: str) -> str:
    name = {
        _ARGUMENT: "the recompile_limit of its torch.compile call",
        _ACCUMULATED: "torch's accumulated recompile limit",
    }.get(limit.setting, "torch's recompile limit")
    return f"the plan makes {limit.needed} graphs of {function}, and {name} is {limit.limit}"


def raising_lines(limits: Limits, function_at: Callable[[str], str]) -> list[str]:
    """Python that raises those exceeded. An argument of torch.compile overrides the config, so it gets a comment."""
    lines: dict[tuple[str, str], str] = {}
    for each in limits.exceeded:
        if each.setting == _ARGUMENT:
            line = (
                f"# First pass recompile_limit={each.needed} to torch.compile for {function_at(each.site)}."
            )
            lines.setdefault((each.setting, each.site), line)
        else:
            lines.setdefault((each.setting, ""), f"torch._dynamo.config.{each.setting} = {each.needed}")
    return list(lines.values())
