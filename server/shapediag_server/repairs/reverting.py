"""Takes one edit back out of a file that later edits have changed too."""

from __future__ import annotations

import difflib

from shapediag_server.experiments.files import Files


def revert_edit(final: Files, before: Files, after: Files) -> Files | None:
    """`final`, less what led from `before` to `after`. None if a later edit builds on the same lines."""
    edited = {}
    for change in after.changes_from(before):
        old, new, last = (
            (each or b"").splitlines(keepends=True)
            for each in (change.before, change.after, final.read(change.path))
        )
        kept = {
            at + step: to + step
            for at, to, size in _matcher(new, last).get_matching_blocks()
            for step in range(size)
        }
        for tag, start, end, new_start, new_end in reversed(_matcher(old, new).get_opcodes()):
            if tag == "equal":
                continue
            # What was only deleted is placed by the line above it.
            lines = range(new_start, new_end) or range(max(new_start - 1, 0), new_start)
            places = [kept.get(each, -1) for each in lines]
            if -1 in places or (places and places[-1] - places[0] != len(places) - 1):
                return None
            stop = places[-1] + 1 if places else 0
            last[stop - (new_end - new_start) : stop] = old[start:end]
        edited[change.path] = b"".join(last)
    return final.but(edited)


def _matcher(old: list[bytes], new: list[bytes]) -> difflib.SequenceMatcher[bytes]:
    return difflib.SequenceMatcher(None, old, new, autojunk=False)
