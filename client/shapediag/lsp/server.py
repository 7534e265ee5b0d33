"""The protocol's methods, and the loop that watches the store.

Everything here runs on the event loop. The engine is asked on one other thread, since its solver
is not to be shared between threads.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from shapediag._api.client import Client
from shapediag._specs.targets import make_spec
from shapediag.lsp import inline
from shapediag.lsp.actions import FIX, Actions, conclusion, search_spec
from shapediag.lsp.diagnostics import diagnosed, diagnostics, homeless
from shapediag.lsp.documents import Documents, View, path_of
from shapediag.lsp.hover import has_guards, hover
from shapediag.lsp.paths import as_typed, real
from shapediag.lsp.traces import Shown, Traces
from shapediag.lsp.tracing import Tracing
from shapediag.render.words import summary_line
from shapediag_proto.errors import Error
from shapediag_proto.v1 import repair_pb2
from shapediag_proto.v1 import service_pb2 as pb

_POLL_SECONDS = 1.0
_MOST_COMPILES_TO_WAIT_FOR = 32


class _Session:
    def __init__(self, server: LanguageServer, address: str | None) -> None:
        self._server = server
        folders = [server.workspace.root_uri, *(each.uri for each in server.workspace.folders.values())]
        paths = [to_fs_path(uri) for uri in folders if uri]
        root = Path(next((path for path in paths if path and os.path.isdir(path)), os.getcwd()))
        # The store is under the working directory, and a traced file runs there.
        os.chdir(root)
        self._client = Client(address)
        self._traces = Traces(self._client, real(root))
        self.documents = Documents(root, server.workspace.position_codec)
        self._engine = ThreadPoolExecutor(1)
        self._published: dict[str, list[lsp.Diagnostic]] = {}
        self._runs: dict[str, Tracing] = {}
        self._actions = Actions(self.documents, server.workspace, self.supports)
        self._withheld: dict[str, list[repair_pb2.Fix]] = {}
        self._loaded = asyncio.Event()
        self._watcher: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._watcher = self._watcher or asyncio.create_task(self._watch())

    def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
        for run in self._runs.values():
            run.cancel()

    def release(self) -> None:
        self._engine.shutdown(wait=False, cancel_futures=True)
        self._client.close()

    def tell(self, message: str, kind: lsp.MessageType = lsp.MessageType.Warning) -> None:
        # VS Code makes a link of [text](address) in a message, and a trace's words must stay text.
        message = message.replace("](", "] (")
        self._server.window_show_message(lsp.ShowMessageParams(kind, f"shapediag: {message}"))

    def supports(self, capability: str) -> Any:
        """None where the editor has left out any part of the dotted name."""
        found: Any = self._server.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return found

    def edit(self, uri: str, content: str | None) -> None:
        self.documents.put(uri, content)
        self._publish(uri)

    async def view(self, uri: str) -> View | None:
        self.start()
        await self._loaded.wait()
        return self.documents.at(uri)

    async def hover(self, uri: str, number: int) -> lsp.Hover | None:
        view = await self.view(uri)
        if view and number in view.lines and has_guards(view.lines[number]) and view.trace.sizes is None:
            await self._solve(view.trace)
            view = await self.view(uri)
        if view is None or number not in view.lines:
            return None
        markdown = lsp.MarkupKind.Markdown in (self.supports("text_document.hover.content_format") or ())
        return hover(self.documents, view, view.lines[number], markdown)

    async def _solve(self, trace: Shown) -> None:
        """A hover is of use without the accepted sizes too, so it waits for them only if they come soon."""
        if trace.solving is None or trace.solving.done():
            trace.solving = self._engine.submit(self._traces.add_sizes, trace)
        if len(trace.report.compiles) <= _MOST_COMPILES_TO_WAIT_FOR:
            with contextlib.suppress(Error):
                await asyncio.shield(asyncio.wrap_future(trace.solving))

    async def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction | lsp.Command]:
        uri, only = params.text_document.uri, params.context.only
        if only and not {lsp.CodeActionKind.QuickFix, lsp.CodeActionKind.Empty} & set(only):
            return []
        view = await self.view(uri)
        if view and any(diagnosed(self.documents, view, params.range)):
            await self._read_fixes(view.trace)
        # The buffer may have changed meanwhile.
        if (view := self.documents.at(uri)) is None:
            return []
        fixes = [*(view.trace.fixes or ()), *self._withheld.get(view.trace.id, ())]
        return list(self._actions.offered(view, list(diagnosed(self.documents, view, params.range)), fixes))

    async def trace(self, uri: object) -> None:
        path = _saved_file(uri, "shapediag.trace")
        self.documents.forget_disk()
        if self.documents.is_unsaved(path):
            self.tell(f"{path.name} has unsaved changes, so it is traced as it was last saved")
        ended = await self._run(make_spec(str(as_typed(path)), {}), f"Tracing {path.name}")
        result = await asyncio.wrap_future(self._engine.submit(self._client.download, ended.trace_id))
        kind = lsp.MessageType.Warning if result.failed or not result.complete else lsp.MessageType.Info
        self.tell(f"{path.name}: {summary_line(result.report)}", kind)

    async def fix(self, uri: object) -> None:
        """Of the target whose trace the file shows, or else of the file."""
        path = _saved_file(uri, FIX)
        if view := await self.view(path.as_uri()):
            await self._read_fixes(view.trace)
        spec = search_spec(self.documents, view.trace) if view else make_spec(str(as_typed(path)), {})
        if spec is None:
            raise Error("this trace cannot be run again from here; use `shapediag fix` in a terminal")
        spec.fix.SetInParent()
        self.documents.forget_disk()
        for each in {path, *(view.trace.local.values() if view else ())}:
            if self.documents.is_unsaved(each):
                self.tell(f"{each.name} has unsaved changes, so it is run as it was last saved")
        self.tell(
            f"running {spec.label} several times, to try edits. "
            "Files that it writes go to a scratch folder; its other side effects are real.",
            lsp.MessageType.Info,
        )
        ended = await self._run(spec, f"Searching for a fix of {spec.label}")
        repair = ended.repair
        # A trace holds only the fixes that were asked for.
        self._withheld[ended.trace_id] = list(repair.withheld)
        is_offered = any(
            self._actions.edit(trace, fix)
            for trace in self.documents.traces
            for fix in [*repair.fixes, *repair.withheld][:1]
            if trace.id == ended.trace_id
        )
        kind = lsp.MessageType.Info if repair.fixes and is_offered else lsp.MessageType.Warning
        self.tell(f"{spec.label}: {conclusion(repair, is_offered)}", kind)

    async def _run(self, spec: pb.JobSpec, title: str) -> pb.Job:
        if spec.label in self._runs:
            raise Error(f"{spec.label} is running already")
        self._runs[spec.label] = Tracing(self._server, title, lambda: self._client._submit(spec, {}))
        try:
            ended = await self._runs[spec.label].run(needs_answer=spec.HasField("fix"))
        finally:
            del self._runs[spec.label]
        await self._refresh(ended.trace_id)
        return ended

    async def _read_fixes(self, trace: Shown) -> None:
        if trace.fixes is None:
            await asyncio.wrap_future(self._engine.submit(self._traces.add_fixes, trace))

    async def _watch(self) -> None:
        failure = ""
        while True:
            try:
                await self._refresh()
            except Exception as error:
                # Were this loop to end, old results would stay up with nothing to say that they are old.
                if failure != (failure := repr(error)):
                    self.tell(f"cannot show the newest trace: {failure}", lsp.MessageType.Error)
            self._loaded.set()
            await asyncio.sleep(_POLL_SECONDS)

    async def _refresh(self, finished: str = "") -> None:
        shown, news = await asyncio.wrap_future(self._engine.submit(self._traces.poll, finished))
        before = self.documents.traces
        shown = before if shown is None else shown
        for message in [
            *news,
            *(text for each in shown if each not in before for text in homeless(self.documents, each)[:1]),
        ]:
            self.tell(message)
        if shown == before and not self.documents.changed_on_disk():
            return
        self.documents.forget_disk()
        self.documents.show(shown)
        self._publish()
        for capability, refresh in (
            ("workspace.inlay_hint.refresh_support", self._server.workspace_inlay_hint_refresh),
            ("workspace.code_lens.refresh_support", self._server.workspace_code_lens_refresh),
        ):
            if self.supports(capability):
                refresh(None)

    def _publish(self, edited: str = "") -> None:
        now = {view.uri: list(diagnostics(self.documents, view)) for view in self.documents.current()}
        for uri in [*(self._published.keys() - now.keys()), *now]:
            found = now.get(uri, [])
            # An editor shifts diagnostics as it sees fit during an edit, so equal ones are sent again.
            if found != self._published.get(uri) or uri == edited:
                self._server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, found))
        self._published = now


def _saved_file(uri: object, command: str) -> Path:
    path = path_of(uri) if isinstance(uri, str) else None
    if path is None or path.suffix != ".py" or not path.is_file():
        raise Error(f"{command} takes the URI of a saved Python file")
    return path


async def _answered(command: Awaitable[None]) -> None:
    try:
        await command
    except Error as error:
        raise JsonRpcException(f"shapediag: {error}", lsp.LSPErrorCodes.RequestFailed) from None
    except asyncio.CancelledError:
        # The editor has gone, and pygls would print anything raised here as a traceback.
        return


def serve(address: str | None) -> int:
    """Talk over standard input and output until the editor goes. Returns the exit status."""
    # A traced program inherits standard input, and must not be able to read the editor's messages.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(sys.stderr.fileno(), 1)
    # pygls would apply a partial change by lines that also end at a form feed, which the editor's do not.
    server = LanguageServer("shapediag", metadata.version("shapediag"), lsp.TextDocumentSyncKind.Full)
    sessions: list[_Session] = []
    shut_down: list[bool] = []

    @server.feature(lsp.INITIALIZE)
    def initialize(params: lsp.InitializeParams) -> None:
        sessions.append(_Session(server, address))

    @server.feature(lsp.SHUTDOWN)
    def shutdown(params: None) -> None:
        shut_down.append(True)
        sessions[0].close()

    _add_features(server, sessions)
    server.start_io(incoming, outgoing)
    for session in sessions:
        session.release()
    return 0 if shut_down else 1


def _add_features(server: LanguageServer, sessions: list[_Session]) -> None:
    @server.feature(lsp.INITIALIZED)
    def initialized(params: lsp.InitializedParams) -> None:
        sessions[0].start()

    @server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
    def did_open(params: lsp.DidOpenTextDocumentParams) -> None:
        sessions[0].edit(params.text_document.uri, params.text_document.text)

    @server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def did_change(params: lsp.DidChangeTextDocumentParams) -> None:
        uri = params.text_document.uri
        sessions[0].edit(uri, server.workspace.get_text_document(uri).source)

    @server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
    def did_close(params: lsp.DidCloseTextDocumentParams) -> None:
        sessions[0].edit(params.text_document.uri, None)

    @server.feature(lsp.TEXT_DOCUMENT_HOVER)
    async def on_hover(params: lsp.HoverParams) -> lsp.Hover | None:
        return await sessions[0].hover(params.text_document.uri, params.position.line)

    @server.feature(lsp.TEXT_DOCUMENT_INLAY_HINT)
    async def inlay_hints(params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
        view = await sessions[0].view(params.text_document.uri)
        return list(inline.inlay_hints(view, params.range)) if view else []

    @server.feature(lsp.TEXT_DOCUMENT_CODE_LENS)
    async def code_lenses(params: lsp.CodeLensParams) -> list[lsp.CodeLens]:
        view = await sessions[0].view(params.text_document.uri)
        return list(inline.code_lenses(view)) if view else []

    async def births(uri: str, position: lsp.Position, whole_line: bool) -> list[lsp.Location] | None:
        view = await sessions[0].view(uri)
        if view is None or position.line not in view.lines:
            return None
        line, at = view.lines[position.line], None if whole_line else position
        found = [location for _, location in inline.births(sessions[0].documents, view, line, at)]
        return [each for index, each in enumerate(found) if each not in found[:index]] or None

    # Editors merge every server's definitions, so these are offered only on the code that raised a guard.
    @server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
    async def definition(params: lsp.DefinitionParams) -> list[lsp.Location] | None:
        return await births(params.text_document.uri, params.position, whole_line=False)

    @server.feature(lsp.TEXT_DOCUMENT_DECLARATION)
    async def declaration(params: lsp.DeclarationParams) -> list[lsp.Location] | None:
        return await births(params.text_document.uri, params.position, whole_line=True)

    @server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION)
    async def code_actions(params: lsp.CodeActionParams) -> list[lsp.CodeAction | lsp.Command]:
        return await sessions[0].code_actions(params)

    # pygls calls issubclass on the annotation: before Python 3.11 Any is no class, and object would get the server.
    @server.command("shapediag.trace")
    async def trace(*arguments: str) -> None:
        await _answered(sessions[0].trace(arguments[0] if arguments else None))

    @server.command(FIX)
    async def fix(*arguments: str) -> None:
        await _answered(sessions[0].fix(arguments[0] if arguments else None))

    @server.command(inline.SHOW_COMPILES)
    def show_compiles(*arguments: str) -> None:
        sessions[0].tell(" ".join(map(str, arguments)), lsp.MessageType.Info)
