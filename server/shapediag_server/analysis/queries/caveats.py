"""What must be said beside any answer about a program."""

from __future__ import annotations

from shapediag_server.analysis.model.program import Program


def caveats(program: Program) -> list[str]:
    found, header = [f"the trace is incomplete: {gap}" for gap in program.gaps], program.main.header
    if header.simulated:
        assumed = "".join(f"\n  - {each}" for each in header.assumptions)
        found.append(f"simulated for {header.device}; nothing ran on a GPU. Assumed:{assumed}")
    return found
