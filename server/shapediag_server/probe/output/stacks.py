"""Stacks, source files and the lines that stacks name, as rows of the trace."""

from __future__ import annotations

import linecache
import os
import types
from collections.abc import Iterable, Iterator

from shapediag_server.probe.inspection import texts
from shapediag_server.probe.inspection.frames import Site, callers, parse_formatted
from shapediag_server.probe.inspection.owners import HIDDEN, TORCH, is_users, owner
from shapediag_server.probe.inspection.spans import site_of
from shapediag_server.probe.output.log import Log, as_text

_MAX_REMEMBERED = 50_000


class Stacks:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._files: dict[str, int] = {}
        self._digests: dict[str, str] = {}
        self._lines: set[tuple[int, int]] = set()
        self._frames: dict[tuple[int, Site], int] = {}
        self._sites: dict[int, tuple[int, Site]] = {}
        self._of_torch: dict[tuple[tuple[str, int, str], ...], int] = {}
        self._formatted: dict[str, int] = {}

    def push(self, sites: Iterable[Site], caller: int = 0) -> int:
        """The id of the stack `caller` with these frames on top, outermost first."""
        frames = self._frames
        for site in sites:
            known = frames.get((caller, site))
            if known is None:
                if owner(site.path) == HIDDEN:
                    continue
                if len(frames) > _MAX_REMEMBERED:
                    frames.clear()
                    self._sites.clear()
                known = frames[caller, site] = self._define(site, caller)
                self._sites[known] = (caller, site)
            caller = known
        return caller

    def of_torch(self, lines: tuple[tuple[str, int, str], ...]) -> int:
        """A stack of torch's frames, from the path, line and function of each, innermost first."""
        if (known := self._of_torch.get(lines)) is None:
            if len(self._of_torch) > _MAX_REMEMBERED // 10:
                self._of_torch.clear()
            known = self._of_torch[lines] = self.push(Site(*each) for each in reversed(lines))
        return known

    def sites(self, stack: int) -> Iterator[tuple[int, Site]]:
        """The frames of a stack with their ids, innermost first, as far as they are remembered."""
        while stack in self._sites:
            caller, site = self._sites[stack]
            yield stack, site
            stack = caller

    def users(self, frame: types.FrameType | None) -> int:
        """The user's frames of a running stack."""
        sites = [site_of(each) for each in callers(frame) if is_users(each.f_code.co_filename)]
        return self.push(reversed(sites))

    def formatted(self, text: str) -> int:
        if text not in self._formatted:
            self.remember_formatted(text, self.push(parse_formatted(text)))
        return self._formatted[text]

    def remember_formatted(self, text: str, stack: int) -> None:
        """Tie a node's printed stack to the stack it was printed from, which has columns."""
        if len(self._formatted) > _MAX_REMEMBERED // 10:
            self._formatted.clear()
        self._formatted[text] = stack

    def known_path(self, ending: str) -> str | None:
        """The recorded file that torch has shortened to `ending`."""
        return next((path for path in self._files if path == ending or path.endswith(os.sep + ending)), None)

    def refresh(self) -> None:
        """A file that was loaded again with other text is another file from here on."""
        texts.refresh()
        for path in [path for path, digest in self._digests.items() if digest != texts.digest(path)]:
            del self._files[path], self._digests[path]
            self._frames.clear()
            self._formatted.clear()

    def _define(self, site: Site, caller: int) -> int:
        file = self._file(site.path)
        if owner(site.path) != TORCH and (file, site.line) not in self._lines:
            self._lines.add((file, site.line))
            read = texts.line if is_users(site.path) else linecache.getline
            text = read(site.path, site.line).rstrip("\r\n")
            self._log.add("lines", file=file, line=site.line, text=as_text(text, 1000))
        return self._log.add(
            "frames",
            caller=caller,
            file=file,
            line=site.line,
            function=as_text(site.function),
            column=site.column,
            end_column=0 if site.more_lines else site.end_column,
        )

    def _file(self, path: str) -> int:
        if path not in self._files:
            digest, changed = "", False
            if is_users(path):
                digest, changed = self._digests.setdefault(path, texts.digest(path)), texts.is_lost(path)
            name = as_text(os.path.abspath(path) if digest or changed else path)
            self._files[path] = self._log.add(
                "files", path=name, owner=owner(path), sha256=digest, changed=changed
            )
        return self._files[path]
