from shapediag_proto.v1 import report_pb2 as _report_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Export(_message.Message):
    __slots__ = ("verdict", "reason", "model", "files", "calls", "edits", "findings", "calls_agreed", "checked", "notes")
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    EDITS_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    CALLS_AGREED_FIELD_NUMBER: _ClassVar[int]
    CHECKED_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    verdict: str
    reason: str
    model: str
    files: _containers.RepeatedScalarFieldContainer[str]
    calls: _containers.RepeatedCompositeFieldContainer[ExportedCall]
    edits: _containers.RepeatedScalarFieldContainer[str]
    findings: _containers.RepeatedCompositeFieldContainer[_report_pb2.Finding]
    calls_agreed: int
    checked: _containers.RepeatedScalarFieldContainer[str]
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, verdict: _Optional[str] = ..., reason: _Optional[str] = ..., model: _Optional[str] = ..., files: _Optional[_Iterable[str]] = ..., calls: _Optional[_Iterable[_Union[ExportedCall, _Mapping]]] = ..., edits: _Optional[_Iterable[str]] = ..., findings: _Optional[_Iterable[_Union[_report_pb2.Finding, _Mapping]]] = ..., calls_agreed: _Optional[int] = ..., checked: _Optional[_Iterable[str]] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...

class ExportedCall(_message.Message):
    __slots__ = ("module", "inputs", "sizes", "programs", "also", "narrowings")
    MODULE_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    PROGRAMS_FIELD_NUMBER: _ClassVar[int]
    ALSO_FIELD_NUMBER: _ClassVar[int]
    NARROWINGS_FIELD_NUMBER: _ClassVar[int]
    module: str
    inputs: _containers.RepeatedScalarFieldContainer[str]
    sizes: _containers.RepeatedCompositeFieldContainer[ExportedSize]
    programs: int
    also: _containers.RepeatedScalarFieldContainer[str]
    narrowings: _containers.RepeatedCompositeFieldContainer[Narrowing]
    def __init__(self, module: _Optional[str] = ..., inputs: _Optional[_Iterable[str]] = ..., sizes: _Optional[_Iterable[_Union[ExportedSize, _Mapping]]] = ..., programs: _Optional[int] = ..., also: _Optional[_Iterable[str]] = ..., narrowings: _Optional[_Iterable[_Union[Narrowing, _Mapping]]] = ...) -> None: ...

class ExportedSize(_message.Message):
    __slots__ = ("name", "min", "max", "step", "least_compared", "largest_compared")
    NAME_FIELD_NUMBER: _ClassVar[int]
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    LEAST_COMPARED_FIELD_NUMBER: _ClassVar[int]
    LARGEST_COMPARED_FIELD_NUMBER: _ClassVar[int]
    name: str
    min: int
    max: int
    step: int
    least_compared: int
    largest_compared: int
    def __init__(self, name: _Optional[str] = ..., min: _Optional[int] = ..., max: _Optional[int] = ..., step: _Optional[int] = ..., least_compared: _Optional[int] = ..., largest_compared: _Optional[int] = ...) -> None: ...

class Narrowing(_message.Message):
    __slots__ = ("reason", "sizes")
    class SizesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    REASON_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    reason: str
    sizes: _containers.ScalarMap[str, int]
    def __init__(self, reason: _Optional[str] = ..., sizes: _Optional[_Mapping[str, int]] = ...) -> None: ...

class FileChunk(_message.Message):
    __slots__ = ("name", "data")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    name: str
    data: bytes
    def __init__(self, name: _Optional[str] = ..., data: _Optional[bytes] = ...) -> None: ...
