from shapediag_proto.v1 import report_pb2 as _report_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Reproducer(_message.Message):
    __slots__ = ("verdict", "reason", "finding", "script", "lines", "confirmed", "torch_version", "libraries", "ablations", "fault", "conclusion", "issue", "notes", "trials")
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    FINDING_FIELD_NUMBER: _ClassVar[int]
    SCRIPT_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    CONFIRMED_FIELD_NUMBER: _ClassVar[int]
    TORCH_VERSION_FIELD_NUMBER: _ClassVar[int]
    LIBRARIES_FIELD_NUMBER: _ClassVar[int]
    ABLATIONS_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    CONCLUSION_FIELD_NUMBER: _ClassVar[int]
    ISSUE_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    verdict: str
    reason: str
    finding: _report_pb2.Finding
    script: str
    lines: int
    confirmed: str
    torch_version: str
    libraries: _containers.RepeatedScalarFieldContainer[str]
    ablations: _containers.RepeatedCompositeFieldContainer[Ablation]
    fault: str
    conclusion: str
    issue: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    trials: int
    def __init__(self, verdict: _Optional[str] = ..., reason: _Optional[str] = ..., finding: _Optional[_Union[_report_pb2.Finding, _Mapping]] = ..., script: _Optional[str] = ..., lines: _Optional[int] = ..., confirmed: _Optional[str] = ..., torch_version: _Optional[str] = ..., libraries: _Optional[_Iterable[str]] = ..., ablations: _Optional[_Iterable[_Union[Ablation, _Mapping]]] = ..., fault: _Optional[str] = ..., conclusion: _Optional[str] = ..., issue: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ..., trials: _Optional[int] = ...) -> None: ...

class Ablation(_message.Message):
    __slots__ = ("way", "outcome", "detail")
    WAY_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    way: str
    outcome: str
    detail: str
    def __init__(self, way: _Optional[str] = ..., outcome: _Optional[str] = ..., detail: _Optional[str] = ...) -> None: ...
