"""What is known of one version of the program, from a whole run or from a screening."""

from __future__ import annotations

import os
from functools import cached_property

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_proto.v1 import repair_pb2
from shapediag_server.analysis import Program
from shapediag_server.analysis.findings.catalog import UNEXPLAINED
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.findings.pipeline.run import findings
from shapediag_server.experiments.files import Files


class RunRecord:
    files: Files
    program: Program
    observation: pb.Observation
    # Why it could not be started.
    error = ""

    @property
    def failed(self) -> bool:
        return self.program.main.outcome != "ok"

    @property
    def diagnoses(self) -> list[Diagnosis]:
        return self.program.view(findings).diagnoses

    @property
    def problems(self) -> list[Diagnosis]:
        return [each for each in self.diagnoses if each.severity != "note"]

    @property
    def failure(self) -> str:
        errors = [each for each in self.diagnoses if each.severity == "error"]
        if self.error or not errors:
            return self.error or self.program.main.record.end.detail or "it failed"
        # A launcher's own error only says that a child failed.
        fatal = next((each for each in reversed(self.program.failures) if each.fatal), None)
        if fatal and errors[0].kind in UNEXPLAINED:
            return fatal.headline
        place = errors[0].cause and errors[0].cause.place
        return errors[0].title + (f" ({os.path.basename(place.file)}:{place.line})" if place else "")

    @property
    def tally(self) -> repair_pb2.Tally:
        seen = self.observation
        return repair_pb2.Tally(
            outcome=self.program.main.outcome if self.failed else "ok",
            graphs=seen.graphs,
            graph_breaks=seen.graph_breaks,
            exports=sum(each.exported for each in seen.sites),
        )

    @cached_property
    def sites(self) -> dict[str, pb.ObservedSite]:
        """Those that were called or exported."""
        used = {each.site for each in self.observation.calls}
        return {each.key: each for each in self.observation.sites if each.key in used}
