"""Makes a change of source in a process that has already run, and takes it back.

A function that runs inside the compiled code gets its new code. A changed setting is assigned. A changed argument of
torch.compile or an exporter is evaluated again, after the assignments that lead to it. Anything else needs a whole run.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import gc
import inspect
import linecache
import sys
import types
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.worker.experiment.coverage import real_path
from shapediag_server.worker.experiment.screening.changed_source import (
    ChangedFile,
    Key,
    NeedsWholeRun,
    Statement,
    Version,
)
from shapediag_server.worker.experiment.sites import Making, Site, copy_options

_IMPORTS = (ast.Import, ast.ImportFrom)
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)
_version = functools.lru_cache(maxsize=16)(Version)


@functools.cache
def _functions_in(path: str) -> list[tuple[types.FunctionType, types.CodeType]]:
    """Each with the code that the program gave it."""
    functions = (each for each in gc.get_objects() if type(each) is types.FunctionType)
    name = path.rpartition("/")[2]
    return [
        (each, each.__code__)
        for each in functions
        if each.__code__.co_filename.endswith(name)
        and real_path(each.__code__.co_filename) == real_path(path)
    ]


class LiveChanges:
    def __init__(
        self, files: Iterable[pb.Screening.File], sites: Sequence[Site], inside: Collection[types.CodeType]
    ) -> None:
        """`inside` is the code that runs within the sites' calls."""
        self.files = {
            real_path(each.path): ChangedFile(
                _version(each.path, each.before), _version(each.path, each.after), list(each.old_lines)
            )
            for each in files
        }
        self._calls = {site.row.key: found for site in sites if (found := self._site_call(site))}
        # The changed statements that have run, and are neither a site's call nor inside one.
        self._outside: list[tuple[ChangedFile, Statement]] = []
        self.alters_functions = False
        for file in self.files.values():
            self._sort_statements(file, {key for key, code in file.old.codes.items() if code in inside})

    def _sort_statements(self, file: ChangedFile, inside: Collection[Key]) -> None:
        of_sites = [each for calls in self._calls.values() for each in (calls.old_statement, calls.statement)]
        for statement in (*file.removed, *file.added):
            if any(statement.scope[: len(key)] == key for key in inside):
                self.alters_functions = True
            elif statement in of_sites:
                continue
            elif not isinstance(statement.node, (*_IMPORTS, *_ASSIGNMENTS)):
                raise NeedsWholeRun(f"line {statement.line} runs outside the compiled code")
            elif statement in file.added:
                self._outside.append((file, statement))

    def _site_call(self, site: Site) -> _SiteCall | None:
        if (file := self.files.get(real_path(site.row.caller.file))) is None:
            return None
        caller, name = site.row.caller, "export" if site.row.is_export else "compile"
        for old in file.old.statements:
            calls = _calls_named(old, name)
            at = [each for each in calls if each.lineno <= caller.line <= (each.end_lineno or 0)]
            is_decorated = (
                isinstance(old.node, ast.FunctionDef) and old.line <= caller.line <= old.node.lineno
            )
            if at := at or calls * is_decorated:
                call = min(at, key=lambda each: each.end_col_offset != caller.end_column)
                for new in file.successors(old):
                    if len(others := _calls_named(new, name)) == len(calls):
                        return _SiteCall(file, old, call, new, others[calls.index(call)])
                raise NeedsWholeRun(f"the call at line {caller.line} is gone")
        return None

    @contextlib.contextmanager
    def applied(self, codes: Mapping[str, Mapping[Key, types.CodeType]] | None = None) -> Iterator[None]:
        """`codes` are taken for those of the new source, by file."""
        with contextlib.ExitStack() as undo:
            for path, file in self.files.items():
                self._swap_code(file, (codes or {}).get(path) or file.new.codes, undo)
            used = {each for call in self._calls.values() for each in call.leading_statements(self._outside)}
            for file, statement in self._outside:
                if isinstance(statement.node, _IMPORTS) or statement not in used:
                    self._set(file, statement, undo)
            yield

    def _swap_code(
        self, file: ChangedFile, codes: Mapping[Key, types.CodeType], undo: contextlib.ExitStack
    ) -> None:
        """In every function of the file, since lines may have moved."""
        path, keys = file.new.path, {code: key for key, code in file.old.codes.items()}
        linecache.cache[path] = len(file.new.text), None, file.new.text.splitlines(True), path
        undo.callback(linecache.cache.pop, path, None)
        for function, old in _functions_in(path):
            if (new := codes.get(keys.get(old, ()))) is None:
                continue
            if new.co_freevars != old.co_freevars:
                raise NeedsWholeRun(f"{old.co_name} would close over other variables")
            function.__code__ = new.replace(co_filename=old.co_filename)
            undo.callback(setattr, function, "__code__", old)

    def _set(self, file: ChangedFile, statement: Statement, undo: contextlib.ExitStack) -> None:
        """Run an import, or an assignment to an attribute of a module."""
        node, variables = statement.node, self._globals(file)
        if not isinstance(node, _IMPORTS):
            target = node.targets[0] if isinstance(node, ast.Assign) else None
            owner = _evaluate(target.value, file, variables) if isinstance(target, ast.Attribute) else None
            if not isinstance(target, ast.Attribute) or not isinstance(owner, types.ModuleType):
                raise NeedsWholeRun(f"line {statement.line} runs outside the compiled code")
            undo.callback(setattr, owner, target.attr, getattr(owner, target.attr))
        _run(statement, file, variables)

    def _globals(self, file: ChangedFile) -> dict[str, Any]:
        path = real_path(file.new.path)
        for module in list(sys.modules.values()):
            variables: dict[str, Any] = vars(module) if type(module) is types.ModuleType else {}
            if isinstance(name := variables.get("__file__"), str) and real_path(name) == path:
                return variables
        raise NeedsWholeRun(f"{path} is not loaded as a module")

    def making(self, site: Site) -> tuple[Making, pb.Caller]:
        """The call that makes the site now, and where it stands."""
        assert site.making is not None
        if (call := self._calls.get(site.row.key)) is None:
            return replace(site.making, kwargs=copy_options(site.making.kwargs)), self.moved(site.row.caller)
        variables = {**self._globals(call.file), **site.making.variables}
        for statement in call.leading_statements(self._outside):
            _run(statement, call.file, variables)
        kwargs = copy_options(site.making.kwargs)
        parameters = list(inspect.signature(site.making.function).parameters)
        for key, node in call.changed_arguments(self._outside).items():
            if isinstance(key, int) and not site.row.is_export:
                raise NeedsWholeRun("it compiles something else")
            name = parameters[key] if isinstance(key, int) else key
            kwargs.pop(name, None)
            if node is not None:
                kwargs[name] = _evaluate(node, call.file, variables)
        node = call.call
        place = pb.Caller(
            file=site.row.caller.file,
            line=node.lineno,
            end_line=node.end_lineno,
            end_column=node.end_col_offset,
        )
        return replace(site.making, kwargs=kwargs, variables=variables), place

    def moved(self, caller: pb.Caller) -> pb.Caller:
        file = self.files.get(real_path(caller.file))
        return file.moved(caller) if file else caller


class _SiteCall:
    """The user's call of torch.compile or an exporter, or the bare decorator, before and after the change."""

    def __init__(
        self, file: ChangedFile, old_statement: Statement, old: ast.expr, statement: Statement, call: ast.expr
    ) -> None:
        self.file, self.old_statement, self._old, self.statement, self.call = (
            file,
            old_statement,
            old,
            statement,
            call,
        )

    def leading_statements(self, changed: Sequence[tuple[ChangedFile, Statement]]) -> list[Statement]:
        """Those before the call that it depends on, and that are changed or depend on a changed one.

        A Dim is made again too, so that the recording knows its line.
        """
        added, earlier = {each for _, each in changed}, self._earlier()
        needed, feeding = _names(self.call, ast.Load), list[Statement]()
        for each in reversed(earlier):
            if _names(each.node, ast.Store) & needed or (
                isinstance(each.node, ast.Expr) and _changes(each, needed)
            ):
                needed |= _names(each.node, ast.Load)
                feeding.insert(0, each)
        stale, found = set[str](), []
        for each in feeding:
            if each in added or "'Dim'" in each.text or _names(each.node, ast.Load) & stale:
                stale |= _names(each.node, ast.Store)
                found.append(each)
        return found

    def _earlier(self) -> list[Statement]:
        """The simple statements that run before it, if it is not in a loop."""
        every = self.file.new.statements
        scopes, at = {(), self.statement.scope}, every.index(self.statement)
        found = [each for each in every[at:] if self.statement.scope and not each.scope]
        found += [each for each in every[:at] if each.scope in scopes]
        simple = (each for each in found if isinstance(each.node, (*_ASSIGNMENTS, ast.Expr)))
        return sorted(simple, key=lambda each: (bool(each.scope), each.line))

    def changed_arguments(
        self, changed: Sequence[tuple[ChangedFile, Statement]]
    ) -> dict[int | str, ast.expr | None]:
        stale = {name for each in self.leading_statements(changed) for name in _names(each.node, ast.Store)}
        old, new = _arguments(self._old), _arguments(self.call)
        found: dict[int | str, ast.expr | None] = dict.fromkeys(old.keys() - new.keys())
        for key, node in new.items():
            is_lambda = isinstance(node, ast.Lambda)
            differs = key not in old or (ast.dump(old[key]) != ast.dump(node) and not is_lambda)
            if differs or (_names(node, ast.Load) & stale and not is_lambda) or "'Dim'" in ast.dump(node):
                found[key] = node
        if "*" in found or "**" in found:
            raise NeedsWholeRun("its arguments are unpacked")
        return found


def _changes(statement: Statement, names: set[str]) -> bool:
    """Whether it calls a method of one of those variables, as `model.eval()` does."""
    function = getattr(getattr(statement.node, "value", None), "func", None)
    owner = function.value if isinstance(function, ast.Attribute) else None
    return isinstance(owner, ast.Name) and owner.id in names


def _names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    return {
        each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)
    }


def _calls_named(statement: Statement, name: str) -> list[ast.expr]:
    def is_named(node: ast.AST) -> bool:
        return getattr(node, "attr", getattr(node, "id", "")) == name

    calls: list[ast.expr] = [
        each for each in statement.walk() if isinstance(each, ast.Call) and is_named(each.func)
    ]
    return calls + list(filter(is_named, getattr(statement.node, "decorator_list", ())))


def _arguments(call: ast.expr) -> dict[int | str, ast.expr]:
    if not isinstance(call, ast.Call):
        return {}
    found: dict[int | str, ast.expr] = {each.arg or "**": each.value for each in call.keywords}
    return found | {"*" if isinstance(each, ast.Starred) else at: each for at, each in enumerate(call.args)}


def _evaluate(node: ast.expr, file: ChangedFile, variables: dict[str, Any]) -> Any:
    try:
        return eval(compile(ast.Expression(node), file.new.path, "eval"), variables)
    except Exception as error:
        raise NeedsWholeRun(f"line {node.lineno} could not be run again: {error!r}") from error


def _run(statement: Statement, file: ChangedFile, variables: dict[str, Any]) -> None:
    assert isinstance(statement.node, ast.stmt)
    try:
        exec(compile(ast.Module([statement.node], []), file.new.path, "exec"), variables)
    except Exception as error:
        raise NeedsWholeRun(f"line {statement.line} could not be run again: {error!r}") from error
