from shapediag_proto.v1 import report_pb2 as _report_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ProbeOrder(_message.Message):
    __slots__ = ("mode", "points", "sources")
    class SourcesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: ProbeSources
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[ProbeSources, _Mapping]] = ...) -> None: ...
    MODE_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    mode: str
    points: _containers.RepeatedCompositeFieldContainer[ProbePoint]
    sources: _containers.MessageMap[str, ProbeSources]
    def __init__(self, mode: _Optional[str] = ..., points: _Optional[_Iterable[_Union[ProbePoint, _Mapping]]] = ..., sources: _Optional[_Mapping[str, ProbeSources]] = ...) -> None: ...

class ProbePoint(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, values: _Optional[_Iterable[int]] = ...) -> None: ...

class ProbeSources(_message.Message):
    __slots__ = ("names",)
    NAMES_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, names: _Optional[_Iterable[str]] = ...) -> None: ...

class ProbeReply(_message.Message):
    __slots__ = ("samples", "recompile_limit", "statement", "preamble", "limits")
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    RECOMPILE_LIMIT_FIELD_NUMBER: _ClassVar[int]
    STATEMENT_FIELD_NUMBER: _ClassVar[int]
    PREAMBLE_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    samples: _containers.RepeatedCompositeFieldContainer[ProbeSample]
    recompile_limit: int
    statement: _containers.RepeatedScalarFieldContainer[str]
    preamble: _containers.RepeatedScalarFieldContainer[str]
    limits: _containers.RepeatedCompositeFieldContainer[ProbeLimit]
    def __init__(self, samples: _Optional[_Iterable[_Union[ProbeSample, _Mapping]]] = ..., recompile_limit: _Optional[int] = ..., statement: _Optional[_Iterable[str]] = ..., preamble: _Optional[_Iterable[str]] = ..., limits: _Optional[_Iterable[_Union[ProbeLimit, _Mapping]]] = ...) -> None: ...

class ProbeLimit(_message.Message):
    __slots__ = ("site", "setting", "limit", "needed")
    SITE_FIELD_NUMBER: _ClassVar[int]
    SETTING_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    NEEDED_FIELD_NUMBER: _ClassVar[int]
    site: str
    setting: str
    limit: int
    needed: int
    def __init__(self, site: _Optional[str] = ..., setting: _Optional[str] = ..., limit: _Optional[int] = ..., needed: _Optional[int] = ...) -> None: ...

class ProbeSample(_message.Message):
    __slots__ = ("outcome", "steps", "error", "location", "explained", "unread", "fault", "compiled_late", "eager_stances", "runs_backward")
    class UnreadEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    EXPLAINED_FIELD_NUMBER: _ClassVar[int]
    UNREAD_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    COMPILED_LATE_FIELD_NUMBER: _ClassVar[int]
    EAGER_STANCES_FIELD_NUMBER: _ClassVar[int]
    RUNS_BACKWARD_FIELD_NUMBER: _ClassVar[int]
    outcome: str
    steps: _containers.RepeatedCompositeFieldContainer[ProbeStep]
    error: str
    location: _report_pb2.Place
    explained: bool
    unread: _containers.ScalarMap[str, int]
    fault: str
    compiled_late: _containers.RepeatedScalarFieldContainer[str]
    eager_stances: _containers.RepeatedScalarFieldContainer[str]
    runs_backward: bool
    def __init__(self, outcome: _Optional[str] = ..., steps: _Optional[_Iterable[_Union[ProbeStep, _Mapping]]] = ..., error: _Optional[str] = ..., location: _Optional[_Union[_report_pb2.Place, _Mapping]] = ..., explained: bool = ..., unread: _Optional[_Mapping[str, int]] = ..., fault: _Optional[str] = ..., compiled_late: _Optional[_Iterable[str]] = ..., eager_stances: _Optional[_Iterable[str]] = ..., runs_backward: bool = ...) -> None: ...

class ProbeStep(_message.Message):
    __slots__ = ("kind", "site", "text", "values", "floats", "accepting", "specializing")
    class ValuesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class FloatsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class SpecializingEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    KIND_FIELD_NUMBER: _ClassVar[int]
    SITE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    FLOATS_FIELD_NUMBER: _ClassVar[int]
    ACCEPTING_FIELD_NUMBER: _ClassVar[int]
    SPECIALIZING_FIELD_NUMBER: _ClassVar[int]
    kind: str
    site: str
    text: str
    values: _containers.ScalarMap[str, int]
    floats: _containers.ScalarMap[str, float]
    accepting: _containers.RepeatedScalarFieldContainer[str]
    specializing: _containers.ScalarMap[str, str]
    def __init__(self, kind: _Optional[str] = ..., site: _Optional[str] = ..., text: _Optional[str] = ..., values: _Optional[_Mapping[str, int]] = ..., floats: _Optional[_Mapping[str, float]] = ..., accepting: _Optional[_Iterable[str]] = ..., specializing: _Optional[_Mapping[str, str]] = ...) -> None: ...
