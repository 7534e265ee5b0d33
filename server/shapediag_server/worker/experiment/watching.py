"""Watches the program's calls to what it compiled or exported, and keeps what is needed to repeat them."""

from __future__ import annotations

import contextlib
import dis
import functools
import hashlib
import itertools
import operator
import os
import pickle
import random
import sys
import threading
import types
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import torch

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.probe.inspection.modes import Modes
from shapediag_server.worker.experiment.arguments import Arguments, is_plain, leaves
from shapediag_server.worker.experiment.channel import Channel
from shapediag_server.worker.experiment.inputs import kind_of
from shapediag_server.worker.experiment.results import Results, portable
from shapediag_server.worker.experiment.state import State, is_same

_KEPT_FOR_EACH_SITE = 16
_MOST_SAVED_BYTES = 1 << 30
# With more weights and buffers than this, only one copy of the program runs at a time.
_LARGE_BYTES = 128 << 20
_ALLOWANCES = ("recompile_limit", "accumulated_recompile_limit", "suppress_errors", "disable")
_TORCH = os.path.dirname(torch.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep


class NotComparable(Exception):
    """A call cannot be made, through no fault of the program or the edit. The text says why."""


@dataclass
class Site:
    row: pb.ObservedSite
    # The function whose signature names the arguments, and what holds the state.
    signature: Any
    holder: Any
    # Runs a call unwatched.
    run: Callable[..., Any] | None = None
    # `run` is in a runtime with its own copy of the weights and inputs, so what it mutates cannot be seen.
    is_external: bool = False
    was_called: bool = False
    versions: dict[str, int] = field(default_factory=dict)

    def state(self, arguments: Arguments) -> State:
        shared = {name: each for name, each in arguments.leaves().items() if not is_plain(each)}
        return State({"": self.holder, **shared})

    def trained(self, state: State) -> list[str]:
        """The parameters that have changed since its first call."""
        now = {name: each._version for name, each in state.parameters.items() if not each.is_inference()}
        self.versions = now | self.versions
        return [name for name, version in now.items() if version != self.versions[name]]


@dataclass(frozen=True)
class Kept:
    """A call as it was before it ran."""

    site: Site
    arguments: Arguments
    modes: Modes
    training: list[tuple[Any, bool]]

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        with self.modes.entered():
            for module, training in self.training:
                module.training = training
            yield


class Watcher:
    def __init__(self, order: pb.ExperimentOrder, channel: Channel, pause: Callable[[], NoReturn]) -> None:
        self.order, self._pause = order, pause
        self._named = Counter[str]()
        self._thread = threading.local()
        self.start(channel)

    def start(self, channel: Channel) -> None:
        """Begin with no calls. A forked process keeps its parent's sites, and reports for itself."""
        self._channel = channel
        self.kept: dict[int, Kept] = {}
        self._signatures: dict[str, set[bytes]] = defaultdict(set)
        self._sites: dict[str, Site] = {}
        self._calls: list[pb.ObservedCall] = []
        self._totals, self._inherited = pb.Observation(), _graphs_and_breaks()
        self._reported = self._quiet = self._saved_bytes = 0
        # Calls from several threads take turns.
        self._turn = threading.RLock()

    @property
    def is_busy(self) -> bool:
        """Whether this is inside a watched call, or is no longer the program's own run."""
        return getattr(self._thread, "busy", False)

    @contextlib.contextmanager
    def busy(self) -> Iterator[None]:
        with self._turn:
            self._thread.busy = True
            try:
                yield
            finally:
                self._thread.busy = False

    def add_site(self, target: Any, is_export: bool, options: Mapping[str, Any]) -> Site:
        module = target if isinstance(target, torch.nn.Module) else None
        if getattr(target, "__name__", "") in ("_call_impl", "_wrapped_call_impl"):
            module = target.__self__
        name = (
            type(module).__name__
            if module is not None
            else getattr(target, "__name__", type(target).__name__)
        )
        key = f"{'export' if is_export else 'compile'} {name}{self._channel.script}"
        self._named[key] += 1
        row = pb.ObservedSite(key=f"{key} {self._named[key]}", function=name, is_export=is_export)
        row.caller.CopyFrom(caller())
        plain = (str, bool, int, type(None))
        row.options.update({name: repr(each) for name, each in options.items() if isinstance(each, plain)})
        site = Site(row, target if module is None else module.forward, target if module is None else module)
        return self._sites.setdefault(row.key, site)

    def watched(self, site: Site, function: Callable[..., Any]) -> Callable[..., Any]:
        site.run = site.run or function

        def call(*args: Any, **kwargs: Any) -> Any:
            if torch.compiler.is_compiling() or self.is_busy:
                return function(*args, **kwargs)
            with self.busy():
                return self._call(site, function, Arguments.of(site.signature, args, kwargs))

        torch._dynamo.eval_frame.skip_code(call.__code__)
        return functools.wraps(function)(call)

    def note_call(self, site: Site, arguments: Arguments, state: State) -> pb.ObservedCall:
        row = pb.ObservedCall(site=site.row.key, caller=caller(), random_before=random_digest())
        row.process, row.position = self._channel.folder.name, len(self._calls)
        self._calls.append(row)
        self._sites[row.site] = site
        self._totals.is_large = self._totals.is_large or state.bytes > _LARGE_BYTES
        row.leaves.extend(_described(arguments))
        row.positional = len(arguments.args)
        row.after_training = bool(site.trained(state))
        constants = {
            name: "number" if type(each) in (int, float) else getattr(each, "ndim", None) or portable(each)
            for name, each in arguments.leaves().items()
            if not isinstance(each, torch.Tensor) or each.ndim
        }
        modes = torch.is_grad_enabled(), [module.training for module in state.modules[:1]]
        row.form = hashlib.sha256(repr((sorted(constants.items(), key=str), modes)).encode()).hexdigest()
        signature = repr((row.form, [list(each.sizes) for each in row.leaves])).encode()
        signatures = self._signatures[row.site]
        if signature not in signatures and len(signatures) < _KEPT_FOR_EACH_SITE:
            signatures.add(signature)
            row.kept = True
            with torch.inference_mode(False):
                copied = arguments.copied()
            self.kept[row.position] = Kept(
                site,
                copied,
                Modes.now(),
                [(module, module.training) for module in state.modules],
            )
        return row

    def end(self) -> bool:
        """Report for a child process that is about to exit. Return whether it is to be asked first."""
        if self._calls:
            self._report(self._sites.values())
        return bool(self._calls) and self._channel.folder.name == self.order.pause_in

    def conclude(self) -> None:
        """From now on other threads wait at their next call, and this one's calls are not watched."""
        self._turn.acquire()
        self._thread.busy = True
        self._report(self._sites.values())

    def _report(self, sites: Iterable[Site]) -> None:
        """After every call, since a child may be killed as soon as its work is done."""
        totals = self._totals
        totals.graphs, totals.graph_breaks = map(operator.sub, _graphs_and_breaks(), self._inherited)
        totals.is_large = totals.is_large or torch.cuda.is_initialized()
        main = getattr(sys.modules["__main__"], "__file__", "")
        totals.entry = totals.entry or (
            "" if main.startswith((_OURS, _TORCH)) else os.path.abspath(main) if main else ""
        )
        part = pb.Observation(sites=[site.row for site in sites], calls=self._calls[self._reported :])
        part.MergeFrom(totals)
        self._reported = len(self._calls)
        self._channel.report(part)

    def _call(self, site: Site, function: Callable[..., Any], arguments: Arguments) -> Any:
        order = self.order
        if 0 < order.most_calls <= len(self._calls) or 0 < order.most_quiet_calls <= self._quiet:
            self._totals.stopped_early = True
            self._pause()
        try:
            return self._run(site, function, arguments)
        finally:
            self._report([site])
            # A child may be gone, or have left its process group, by the time that the program ends.
            if len(self._calls) == order.pause_after and self._channel.folder.name == order.pause_in:
                self._pause()

    def _run(self, site: Site, function: Callable[..., Any], arguments: Arguments) -> Any:
        config = torch._dynamo.config
        allowances = {name: int(getattr(config, name, 0)) for name in _ALLOWANCES}
        for name, now in (allowances | {"static_shapes": int(not config.automatic_dynamic_shapes)}).items():
            self._totals.allowances[name] = max(now, self._totals.allowances[name])
        state = site.state(arguments)
        row, frames = self.note_call(site, arguments, state), _counters("frames").get("total", 0)
        saves = self._saved_bytes < _MOST_SAVED_BYTES and not self.order.pause_in
        effects = Effects(arguments, state) if saves else None
        row.raised = True
        try:
            output = function(*arguments.args, **arguments.kwargs)
        finally:
            row.compiled = _counters("frames").get("total", 0) != frames
            self._quiet = 0 if row.compiled else self._quiet + 1
        row.raised, row.random_after = False, random_digest()
        if not site.was_called:
            site.was_called, held = True, site.state(arguments).constants
            written = (
                name
                for name, old in state.constants.items()
                if name[:1] == "." and held.get(name, old) != old
            )
            site.row.written.update({name: repr(held[name]) for name in written})
        if effects:
            results = effects.results(output)
            results.watched = [] if site.is_external else results.watched
            path = Path(self.order.results, f"{row.process}-{row.position}.pt")
            self._saved_bytes += results.save(path)
            row.saved = str(path)
        return output


class Effects:
    """Made before a call, it tells afterwards what the call gave and changed."""

    def __init__(self, arguments: Arguments, state: State) -> None:
        self._arguments, self._state = arguments, state.keep_values()
        self._before = {name: each.detach().clone() for name, each in self._inputs().items()}

    def results(self, output: Any) -> Results:
        found = Results(watched=[*self._before, *self._state.tensors], random_after=random_digest())
        found.add_output(output)
        changed = {
            name: each for name, each in self._inputs().items() if not is_same(self._before.get(name), each)
        }
        found.add_mutated(changed | self._state.changes())
        return found

    def _inputs(self) -> dict[str, Any]:
        return {name: each for name, each in self._arguments.leaves().items() if is_plain(each)}


def _described(arguments: Arguments) -> Iterator[pb.Leaf]:
    first: dict[int, str] = {}
    for position, (root, value) in enumerate(arguments.named.items()):
        where: dict[str, Any] = (
            {"position": position} if position < len(arguments.args) else {"keyword": root}
        )
        where["root"] = root
        for name, leaf in leaves(value, root):
            if type(leaf) is int and abs(leaf) < 2**62:
                yield pb.Leaf(name=name, kind="int", sizes=[leaf], **where)
            elif isinstance(leaf, torch.Tensor):
                kind, same = kind_of(leaf), first.setdefault(id(leaf), name)
                sizes = [] if leaf.is_nested else leaf.shape
                yield pb.Leaf(name=name, kind=kind, sizes=sizes, same_as=same * (same != name), **where)


def calling_frame() -> types.FrameType | None:
    """The innermost frame that is neither torch's nor ours."""
    frame: types.FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith((_TORCH, _OURS, "<frozen")):
        frame = frame.f_back
    return frame


def caller() -> pb.Caller:
    if (frame := calling_frame()) is None:
        return pb.Caller()
    discards = frame.f_lasti in _before_discarding(frame.f_code)
    found = pb.Caller(file=frame.f_code.co_filename, line=frame.f_lineno, discards=discards)
    if sys.version_info >= (3, 11):
        _, end_line, _, end_column = next(
            itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
        )
        found.end_line, found.end_column = end_line or 0, end_column or 0
    return found


@functools.lru_cache(maxsize=256)
def _before_discarding(code: types.CodeType) -> set[int]:
    """The offsets of each instruction whose value is dropped, with those of its caches."""
    every = [each for each in dis.get_instructions(code) if each.opname != "PRECALL"]
    pairs = itertools.pairwise(every)
    return {at for a, b in pairs if b.opname == "POP_TOP" for at in range(a.offset, b.offset)}


def random_digest() -> str:
    numpy = sys.modules.get("numpy.random")
    states = [torch.get_rng_state(), *(torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else ())]
    others = pickle.dumps((random.getstate(), numpy and numpy.get_state()[1:3]))
    return hashlib.sha256(repr([each.tolist() for each in states]).encode() + others).hexdigest()


def _counters(group: str) -> Mapping[str, int]:
    utils = sys.modules.get("torch._dynamo.utils")
    found: Mapping[str, int] = utils.counters[group] if utils else {}
    return found


def _graphs_and_breaks() -> tuple[int, int]:
    return _counters("stats").get("unique_graphs", 0), sum(_counters("graph_break").values())
