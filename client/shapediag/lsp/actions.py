"""Code actions on a finding: its verified fix, or else the search for one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types as lsp
from pygls.workspace import Workspace

from shapediag._specs.targets import make_spec
from shapediag.lsp.documents import Documents, View
from shapediag.lsp.edits import FileEdit, file_edits
from shapediag.lsp.paths import as_typed, real
from shapediag.lsp.traces import Shown
from shapediag.render.words import counted
from shapediag_proto.v1 import job_pb2, repair_pb2, report_pb2

FIX = "shapediag.fix"


def search_spec(documents: Documents, trace: Shown) -> job_pb2.JobSpec | None:
    """The job that the trace recorded. One from elsewhere may name a script of ours, and no other command.

    None if the program had arguments that the trace does not hold.
    """
    job, folder = trace.job, trace.report.working_directory
    if job.args_digest:
        return None
    if job.label and "\0" not in folder and real(folder) == real(Path.cwd()):
        spec = job_pb2.JobSpec()
        spec.CopyFrom(job)
        # The time limit was for one run, and a search takes many.
        for name in ("task", "timeout_seconds", "files", "import_paths"):
            spec.ClearField(name)
        return spec
    script = documents.own_path(trace, job.script) if job.script and not job.args else None
    is_ours = script and script in trace.local.values()
    return make_spec(str(as_typed(script)), {}) if script and is_ours and script.is_file() else None


def conclusion(repair: repair_pb2.Repair, is_offered: bool) -> str:
    if not repair.fixes and not repair.withheld:
        tried = f"{counted(len(repair.tried), 'edit')} tried"
        return "; ".join(filter(None, ["no fix found", tried, repair.stopped, *repair.notes]))
    fix = [*repair.fixes, *repair.withheld][0]
    found = "found a verified fix" if repair.fixes else "found only a fix that loses inputs"
    how = "take it from the finding's quick fixes"
    if not is_offered:
        how = "it does not fit the files as the editor has them, so use `shapediag fix` in a terminal"
    return f"{found} ({fix.verification.gain}); {how}"


@dataclass(frozen=True)
class Actions:
    documents: Documents
    workspace: Workspace
    supports: Callable[[str], object]

    def offered(
        self,
        view: View,
        diagnosed: Sequence[tuple[report_pb2.Finding, lsp.Diagnostic]],
        fixes: Sequence[repair_pb2.Fix],
    ) -> Iterator[lsp.CodeAction | lsp.Command]:
        unfixed = [
            diagnostic for finding, diagnostic in diagnosed if finding.kind not in ("not_shape", "unknown")
        ]
        for fix in fixes:
            mended = [diagnostic for finding, diagnostic in diagnosed if _mends(fix, finding)]
            if mended and (edit := self.edit(view.trace, fix)):
                is_stale = any(each.edited for each in self.documents.current() if each.trace is view.trace)
                yield lsp.CodeAction(
                    _title(fix, is_stale),
                    lsp.CodeActionKind.QuickFix,
                    mended,
                    is_preferred=fix.safety == "safe" and not is_stale,
                    edit=edit,
                )
                unfixed = [each for each in unfixed if is_stale or each not in mended]
        if unfixed and (spec := search_spec(self.documents, view.trace)):
            title = _one_line(f"Search for a verified fix (runs {spec.label} again, several times)")
            command = lsp.Command(title=title, command=FIX, arguments=[view.uri])
            action = lsp.CodeAction(title, lsp.CodeActionKind.QuickFix, unfixed, command=command)
            yield action if self._takes_actions else command

    def edit(self, trace: Shown, fix: repair_pb2.Fix) -> lsp.WorkspaceEdit | None:
        """None unless the editor can make the whole of it."""
        files = file_edits(self.documents, trace, fix.diff) if self._takes_actions else []
        operations = self.supports("workspace.workspace_edit.resource_operations")
        can_create = isinstance(operations, Sequence) and lsp.ResourceOperationKind.Create in operations
        if not files or (any(each.is_new for each in files) and not can_create):
            return None
        if operations or self.supports("workspace.workspace_edit.document_changes"):
            return lsp.WorkspaceEdit(document_changes=[step for each in files for step in self._steps(each)])
        return lsp.WorkspaceEdit(changes={each.uri: each.edits for each in files})

    @property
    def _takes_actions(self) -> bool:
        """Other editors take only commands."""
        return bool(self.supports("text_document.code_action.code_action_literal_support"))

    def _steps(self, file: FileEdit) -> Iterator[lsp.CreateFile | lsp.TextDocumentEdit]:
        if file.is_new:
            yield lsp.CreateFile(uri=file.uri)
        # With its version, the editor refuses the edit if the buffer has changed since it asked.
        version = self.workspace.get_text_document(file.uri).version
        yield lsp.TextDocumentEdit(lsp.OptionalVersionedTextDocumentIdentifier(file.uri, version), file.edits)


def _mends(fix: repair_pb2.Fix, finding: report_pb2.Finding) -> bool:
    """One step may remove several findings. What remains is listed without its notes."""
    stays = finding.severity == "note" or finding.id in (each.id for each in fix.verification.remaining)
    return not stays or finding.id in (each.finding for each in fix.steps)


def _title(fix: repair_pb2.Fix, is_stale: bool) -> str:
    # A menu cuts a long title short, so the loss comes first.
    losses = "; ".join(fix.verification.losses) or "inputs"
    kind = "Verified fix" if fix.safety == "safe" else f"Unsafe fix, loses {losses}"
    stale = " (stale: tried before your last edit)" if is_stale else ""
    return _one_line(f"{kind}{stale}: {'; '.join(each.change for each in fix.steps)}")


def _one_line(text: str) -> str:
    return " ".join(text.split())
