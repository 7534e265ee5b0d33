"""The id of a diagnosis: the same after a rerun, on another machine, and after an edit elsewhere."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PureWindowsPath

from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.model import places, syntax
from shapediag_server.analysis.model.places import Place


def identified(diagnoses: Sequence[Diagnosis]) -> list[Diagnosis]:
    """Of several at code that reads alike, the later ones in the source get -2, -3."""
    ids, seen = {}, Counter[str]()
    for position, each in sorted(enumerate(diagnoses), key=lambda pair: places.line_key(_anchor(pair[1]))):
        seen[digest := _digest(each)] += 1
        ids[position] = digest if seen[digest] == 1 else f"{digest}-{seen[digest]}"
    return [replace(each, id=ids[position]) for position, each in enumerate(diagnoses)]


def _anchor(diagnosis: Diagnosis) -> Place | None:
    step = diagnosis.cause or next(iter(diagnosis.related), None)
    return step.place if step else None


def _digest(diagnosis: Diagnosis) -> str:
    """It leaves out line numbers, folders, symbols and the sizes of this run."""
    identity = [diagnosis.kind, diagnosis.mechanism, diagnosis.subject]
    if place := _anchor(diagnosis):
        # A Windows path takes either slash.
        identity += [PureWindowsPath(place.file).name, place.function, syntax.fingerprint(place)]
    return hashlib.sha256("\0".join(identity).encode(errors="replace")).hexdigest()[:8]
