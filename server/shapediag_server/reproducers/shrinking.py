"""Makes a script smaller for as long as it has the finding, and keeps the smallest that can be shared."""

from __future__ import annotations

import functools
import itertools
import re
import time
from collections.abc import Mapping

from shapediag_server.reproducers import passes
from shapediag_server.reproducers.anonymizing import anonymous, with_round_numbers
from shapediag_server.reproducers.dead_code import remove_dead_code
from shapediag_server.reproducers.scripts import MOST_LINES, Script
from shapediag_server.reproducers.trials import Order, Trials

# A script that is still too long, or needs a library, gets this many times the time.
_TIMES_IF_UNFINISHED = 10
# And this many while trials are slow, as on a busy machine.
_TIMES_IF_FEW, _FEW_TRIALS = 2, 80


class Shrinker:
    def __init__(self, trials: Trials, seconds: float) -> None:
        """Once the script is good enough, no more than that many `seconds` are spent."""
        self._trials, self._seconds, self._began = trials, seconds, time.monotonic()
        # The smallest that has passed.
        self.script: Script | None = None
        self._values: dict[Script, Mapping[int, str]] = {}

    def take(self, script: Script) -> None:
        self._began = self._began if self.script else time.monotonic()
        self.script = script

    def shrink(self) -> None:
        self._try(Script.of(remove_dead_code(self._current.tree())))
        if self._trials.symptom.kind != "wrong_result":
            self._apply(passes.use_quicker_backend, must_shrink=False)
        self._apply(passes.drop_prints)
        before = None
        while before != self.script:
            before = self.script
            for each in (
                passes.use_arguments,
                passes.drop_statements,
                passes.drop_items,
                passes.unwrap_blocks,
                passes.use_operands,
                passes.drop_parameters,
                functools.partial(passes.use_values, self._current_values),
                passes.inline_variables,
                passes.inline_functions,
            ):
                self._apply(each)
        self._apply_briefly(functools.partial(passes.use_made_up_data, self._current_values))
        self._apply_briefly(passes.return_last_value)
        self._apply_briefly(passes.inline_variables, must_shrink=True)
        self._apply_briefly(passes.use_plain_numbers)

    def shareable(self) -> Script | None:
        """The smallest, with nothing of the user's and in an empty folder. None if it then loses the finding."""
        self._trials.as_target = False
        renamed = (anonymous(self._current, self._trials.known_to_torch, each) for each in (False, True))
        if not any(self._try(with_round_numbers(each)) or self._try(each) for each in renamed):
            return None
        self._apply_briefly(passes.use_made_up_strings)
        return self.script

    @property
    def _current(self) -> Script:
        assert self.script is not None
        return self.script

    @property
    def has_time(self) -> bool:
        is_finished = (
            self._current.lines <= MOST_LINES and not self._current.libraries and not self._trials.as_target
        )
        times = (
            _TIMES_IF_UNFINISHED
            if not is_finished
            else _TIMES_IF_FEW
            if self._trials.count < _FEW_TRIALS
            else 1
        )
        return time.monotonic() - self._began < self._seconds * times

    def _current_values(self) -> Mapping[int, str]:
        if self._current not in self._values:
            self._values = {self._current: dict(self._trials.run(self._current, Order.VALUES).values)}
        return self._values[self._current]

    def _try(self, script: Script) -> bool:
        if is_same := self._trials.passes(script):
            self.script = script
        return is_same

    def _apply_briefly(self, changes: passes.Pass, must_shrink: bool = False) -> None:
        """Even when time is up."""
        self._began = time.monotonic() - self._seconds * 2 / 3
        self._apply(changes, must_shrink)

    def _apply(self, changes: passes.Pass, must_shrink: bool = True) -> None:
        """After a change that passed, the next has taken its position."""
        position, seen = 0, {self._current}
        while self.has_time:
            current, tree = self._current, self._current.tree()
            if (change := next(itertools.islice(changes(tree), position, None), None)) is None:
                return
            # Where what seems unused is needed, as an import may be, it is left to `drop_statements`.
            is_tidy = Script.of(remove_dead_code(current.tree())) == current
            change()
            try:
                new = Script.of(remove_dead_code(tree) if is_tidy else tree)
            except SyntaxError:
                new = current
            is_worth = new not in seen and (new.size < current.size or not must_shrink)
            is_worth &= bool(new.causes) or not current.causes
            is_worth &= _traces(new) or not _traces(current)
            seen.add(new)
            position += not (is_worth and self._try(new))


def _traces(script: Script) -> bool:
    return re.search(r"\b(compile|export|make_fx)\(", script.text) is not None
