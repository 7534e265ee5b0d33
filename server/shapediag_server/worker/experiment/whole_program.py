"""Compares all that two runs in eager mode showed: calls, printed output, files and last state."""

from __future__ import annotations

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.worker.experiment import compare, texts
from shapediag_server.worker.experiment.compare import SAME_PROGRAM
from shapediag_server.worker.experiment.final_state import VARIABLE
from shapediag_server.worker.experiment.results import Results, coarsest
from shapediag_server.worker.experiment.written_files import ABSENT

# One call's noise may be small by chance, so that of the earlier ones and of this many later ones counts too.
_CALLS_AHEAD = 8
# Times, process ids and random names within a path.
_CHANGING = re.compile(r"[0-9a-f]*\d[0-9a-f]*")


class WholeProgram:
    def __init__(self, runs: pb.RunsToCompare) -> None:
        self._runs, self._found = runs, pb.RunsCompared()
        self._sides = [runs.expected, runs.actual, *[runs.again] * runs.HasField("again")]
        self._precision: Any = None
        self._is_rounded = False

    def compare(self) -> pb.RunsCompared:
        differences = (self._of_calls(), self._of_printed(), self._of_files(), self._of_states())
        self._found.detail = next((each for some in differences for each in some if each), "")
        return self._found

    def _of_calls(self) -> Iterator[str]:
        runs, found = self._runs, self._found
        moves, noisy = self._noise_of_calls(), 0
        for at, call in enumerate(runs.calls):
            expected, actual = (Results.load(Path(side.calls[at])) for side in self._sides[:2])
            self._precision = coarsest([self._precision, expected.precision])
            is_identical = compare.is_identical(expected, actual)
            has_other_inputs = self._has_other_inputs(expected, actual, call.is_padded)
            if not (is_identical or self._is_rounded):
                self._is_rounded, found.starts_as_rounding = True, not has_other_inputs
            expected.noise = {} if is_identical else moves[at]
            tolerance = compare.COMPILED if runs.is_compiled else SAME_PROGRAM
            if detail := compare.difference(expected, actual, tolerance, call.is_padded):
                found.call, found.has_other_inputs = at, has_other_inputs
                yield detail + ", and it draws other random numbers" * (
                    expected.random_after != actual.random_after and not has_other_inputs
                )
            if compare.beyond_rounding(expected, expected.noise):
                noisy += 1
            elif expected.has_values:
                found.agreed.append(at)
                found.agreed_on_other_inputs.extend([at] * (has_other_inputs and is_identical))
            found.unread.extend(set(expected.opaque[:1]).difference(found.unread))
        self._note_moved([f"the results of {noisy} of its calls"] * bool(noisy))

    def _noise_of_calls(self) -> list[dict[str, float]]:
        runs, moves = self._runs, list[dict[str, float]]()
        largest: dict[str, dict[str, float]] = defaultdict(dict)
        positions: dict[str, list[int]] = defaultdict(list)
        for at, call in enumerate(runs.calls):
            moves.append({})
            if runs.HasField("again") and runs.again.calls[at]:
                first, second = (Results.load(Path(side.calls[at])) for side in (runs.expected, runs.again))
                for name, moved in compare.noise(first, second).items():
                    largest[call.site][name] = max(moved, largest[call.site].get(name, 0))
            positions[call.site].append(at)
            for earlier in positions[call.site][-_CALLS_AHEAD - 1 :]:
                moves[earlier] = dict(largest[call.site])
        return moves

    def _has_other_inputs(self, expected: Results, actual: Results, is_padded: bool) -> bool:
        """Of those that both have, since a change may add or rename arguments."""
        names = [
            name for name, each in expected.inputs.items() if _type(each) == _type(actual.inputs.get(name))
        ]
        old, new = (
            Results(outputs={name: each.inputs[name] for name in names}) for each in (expected, actual)
        )
        old.precision = expected.precision
        return bool(compare.difference(old, new, SAME_PROGRAM, is_padded))

    def _of_printed(self) -> Iterator[str]:
        for stream, name in (("stdout", "what it prints"), ("stderr", "what it prints to standard error")):
            if all(paths := [getattr(side, stream) for side in self._sides]):
                printed = [Path(path).read_bytes().decode(errors="replace") for path in paths]
                yield self._of_texts(name, printed, self._runs.is_unordered)
                if stream == "stdout" and printed[0].strip():
                    self._found.compared.append("printed output")

    def _of_texts(self, name: str, versions: list[str], is_unordered: bool = False) -> str:
        is_rounded = self._is_rounded and (self._runs.again_has_other_rounding or len(versions) < 3)
        precision = self._precision or torch.float32
        share = SAME_PROGRAM.share(precision if is_rounded else torch.float64, precision)
        moved = {
            (old, new) for lines in self._runs.old_lines.values() for new, old in enumerate(lines.numbers, 1)
        }
        leeway = texts.Leeway(
            share, compare.NOISE, is_rounded and self._found.starts_as_rounding, is_unordered, moved
        )
        for new, old in self._runs.old_sources.items():
            versions[1] = versions[1].replace(new, old)
        found = texts.compare(versions[0], versions[1], next(iter(versions[2:]), None), leeway)
        self._found.noisy.extend([f"some lines of {name}"] * found.is_noise)
        self._found.partly_noisy.extend([name] * found.has_noise)
        return found.difference and f"{name} {found.difference}"

    def _of_files(self) -> Iterator[str]:
        if not all(side.files for side in self._sides):
            return
        old, new, *again = (_files(side.files, self._runs.working_directory) for side in self._sides)
        new, again = _renamed(new, old), [_renamed(each, old) for each in again]
        is_list_noisy = any(each.keys() != old.keys() for each in again)
        self._found.noisy.extend(["which files it writes"] * is_list_noisy)
        for name in [] if is_list_noisy else sorted(old.keys() ^ new.keys()):
            verb = "remove" if _is_absent(old.get(name) or new[name]) else "write"
            yield (
                f"it no longer {verb}s {name}"
                if name in old
                else f"it {verb}s {name}, which it did not before the change"
            )
        for name in sorted(old.keys() & new.keys()):
            versions = [each[name] for each in (old, new, *again) if name in each]
            if _is_absent(versions[0]) != _is_absent(versions[1]):
                yield f"it {'no longer' if _is_absent(versions[0]) else 'now'} removes {name}"
            elif all("" in each.texts for each in versions):
                yield self._of_texts(name, [each.texts[""] for each in versions])
            else:
                parts = [{name + part: value for part, value in each.outputs.items()} for each in versions]
                for part in sorted(parts[0].keys() ^ parts[1].keys()):
                    yield f"{part} is {'missing' if part in parts[0] else 'new'}"
                yield self._of_values(parts)
        if old:
            self._found.compared.append(f"{len(old)} written file{'s' * (len(old) > 1)}")

    def _of_states(self) -> Iterator[str]:
        for process in sorted(set(self._runs.expected.final_states) & set(self._runs.actual.final_states)):
            states = [
                Results.load(Path(side.final_states[process]))
                for side in self._sides
                if process in side.final_states
            ]
            old, new = states[:2]
            lost, gained = (
                [name for name in a.watched if name not in b.outputs] for a, b in ((old, new), (new, old))
            )
            wanted = {*old.watched, *new.watched, *old.inputs}
            if detail := self._of_values(
                [{name: each.outputs[name] for name in each.outputs if name in wanted} for each in states]
            ):
                yield f"at the end, {detail}"
            # Where names are both lost and gained, they were renamed.
            if lost and not gained:
                yield f"it no longer sets {lost[0]}"
            if wanted and "final state" not in self._found.compared:
                self._found.compared.append("final state")
            variables = [
                {name: value for name, value in each.outputs.items() if name.startswith(VARIABLE)}
                for each in states
            ]
            if self._runs.with_variables and (detail := self._of_values(variables, is_shown=False)):
                self._found.is_in_variable = True
                yield detail

    def _of_values(self, versions: list[dict[str, Any]], is_shown: bool = True) -> str:
        """Of those that the first two both have."""
        names = [name for name in versions[0] if name in versions[1]]
        old, new, *again = (
            Results(outputs={name: each[name] for name in names if name in each}) for each in versions
        )
        old.precision = self._precision
        if again and not compare.is_identical(old, new):
            old.noise = compare.noise(old, again[0])
            noisy = compare.beyond_rounding(old, old.noise)
            if not self._runs.again_has_other_rounding:
                # A time or a process id may be any distance from two that happen to be close.
                single = [name for name in old.noise if getattr(old.outputs[name], "shape", ()) == ()]
                old.noise |= dict.fromkeys(single, math.inf)
                self._found.partly_noisy.extend(single[:1] * is_shown)
                noisy = [name for name in noisy if name not in single or isinstance(old.outputs[name], str)]
            self._note_moved(noisy[:1] * is_shown)
        return compare.difference(old, new, SAME_PROGRAM)

    def _note_moved(self, names: list[str]) -> None:
        """For tensors that the second run moved far. If other rounding did that, the program is no less repeatable."""
        (self._found.sensitive if self._runs.again_has_other_rounding else self._found.noisy).extend(names)


def _type(value: Any) -> object:
    return type(value), getattr(value, "dtype", None), len(getattr(value, "shape", ()))


def _is_absent(content: Results) -> bool:
    return isinstance(mark := content.outputs.get(""), str) and mark == ABSENT


def _files(saved: str, directory: str) -> dict[str, Results]:
    contents = Results.load(Path(saved)).outputs
    return {
        path.removeprefix(os.path.join(directory, "")): Results(**fields) for path, fields in contents.items()
    }


def _renamed(files: Mapping[str, Results], like: Mapping[str, Results]) -> dict[str, Results]:
    """With the names that they have in another run, where those differ only in long numbers such as a date."""
    unmatched: dict[str, list[str]] = defaultdict(list)
    for name in sorted(like.keys() - files.keys()):
        if sum(map(len, _CHANGING.findall(name))) >= 5:
            unmatched[_CHANGING.sub("#", name)].append(name)
    found = {}
    for name in sorted(files):
        partners = [] if name in like else unmatched[_CHANGING.sub("#", name)]
        found[partners.pop(0) if partners else name] = files[name]
    return found
