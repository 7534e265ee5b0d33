from shapediag_proto.v1 import job_pb2 as _job_pb2
from shapediag_proto.v1 import report_pb2 as _report_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Coverage(_message.Message):
    __slots__ = ("verdict", "reason", "calls", "warm_up", "parameters", "requests", "tried", "sizes", "assumptions", "graphs", "cause", "counterexample", "recompile_limit", "refused", "left", "stopped", "findings", "plane", "other_planes", "notes", "runs")
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    WARM_UP_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    TRIED_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    ASSUMPTIONS_FIELD_NUMBER: _ClassVar[int]
    GRAPHS_FIELD_NUMBER: _ClassVar[int]
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    COUNTEREXAMPLE_FIELD_NUMBER: _ClassVar[int]
    RECOMPILE_LIMIT_FIELD_NUMBER: _ClassVar[int]
    REFUSED_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    STOPPED_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    PLANE_FIELD_NUMBER: _ClassVar[int]
    OTHER_PLANES_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    RUNS_FIELD_NUMBER: _ClassVar[int]
    verdict: str
    reason: str
    calls: _containers.RepeatedCompositeFieldContainer[_job_pb2.Request]
    warm_up: str
    parameters: _containers.RepeatedCompositeFieldContainer[_job_pb2.Parameter]
    requests: int
    tried: int
    sizes: _containers.RepeatedScalarFieldContainer[str]
    assumptions: _containers.RepeatedScalarFieldContainer[str]
    graphs: _containers.RepeatedCompositeFieldContainer[CoveredGraph]
    cause: _report_pb2.Place
    counterexample: _job_pb2.Request
    recompile_limit: int
    refused: _containers.RepeatedCompositeFieldContainer[RefusedRequests]
    left: str
    stopped: str
    findings: _containers.RepeatedCompositeFieldContainer[_report_pb2.Finding]
    plane: Plane
    other_planes: _containers.RepeatedCompositeFieldContainer[Plane]
    notes: _containers.RepeatedScalarFieldContainer[str]
    runs: int
    def __init__(self, verdict: _Optional[str] = ..., reason: _Optional[str] = ..., calls: _Optional[_Iterable[_Union[_job_pb2.Request, _Mapping]]] = ..., warm_up: _Optional[str] = ..., parameters: _Optional[_Iterable[_Union[_job_pb2.Parameter, _Mapping]]] = ..., requests: _Optional[int] = ..., tried: _Optional[int] = ..., sizes: _Optional[_Iterable[str]] = ..., assumptions: _Optional[_Iterable[str]] = ..., graphs: _Optional[_Iterable[_Union[CoveredGraph, _Mapping]]] = ..., cause: _Optional[_Union[_report_pb2.Place, _Mapping]] = ..., counterexample: _Optional[_Union[_job_pb2.Request, _Mapping]] = ..., recompile_limit: _Optional[int] = ..., refused: _Optional[_Iterable[_Union[RefusedRequests, _Mapping]]] = ..., left: _Optional[str] = ..., stopped: _Optional[str] = ..., findings: _Optional[_Iterable[_Union[_report_pb2.Finding, _Mapping]]] = ..., plane: _Optional[_Union[Plane, _Mapping]] = ..., other_planes: _Optional[_Iterable[_Union[Plane, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ..., runs: _Optional[int] = ...) -> None: ...

class CoveredGraph(_message.Message):
    __slots__ = ("id", "function", "call", "seconds", "region", "split")
    ID_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    id: str
    function: str
    call: int
    seconds: float
    region: str
    split: Split
    def __init__(self, id: _Optional[str] = ..., function: _Optional[str] = ..., call: _Optional[int] = ..., seconds: _Optional[float] = ..., region: _Optional[str] = ..., split: _Optional[_Union[Split, _Mapping]] = ...) -> None: ...

class Split(_message.Message):
    __slots__ = ("neighbour", "condition", "origin", "location", "avoidable", "help")
    NEIGHBOUR_FIELD_NUMBER: _ClassVar[int]
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    AVOIDABLE_FIELD_NUMBER: _ClassVar[int]
    HELP_FIELD_NUMBER: _ClassVar[int]
    neighbour: str
    condition: str
    origin: str
    location: _report_pb2.Place
    avoidable: bool
    help: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, neighbour: _Optional[str] = ..., condition: _Optional[str] = ..., origin: _Optional[str] = ..., location: _Optional[_Union[_report_pb2.Place, _Mapping]] = ..., avoidable: bool = ..., help: _Optional[_Iterable[str]] = ...) -> None: ...

class RefusedRequests(_message.Message):
    __slots__ = ("region", "example", "error", "location")
    REGION_FIELD_NUMBER: _ClassVar[int]
    EXAMPLE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    region: str
    example: _job_pb2.Request
    error: str
    location: _report_pb2.Place
    def __init__(self, region: _Optional[str] = ..., example: _Optional[_Union[_job_pb2.Request, _Mapping]] = ..., error: _Optional[str] = ..., location: _Optional[_Union[_report_pb2.Place, _Mapping]] = ...) -> None: ...

class Plane(_message.Message):
    __slots__ = ("columns", "rows", "cells", "legend", "held")
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    LEGEND_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    columns: PlaneAxis
    rows: PlaneAxis
    cells: _containers.RepeatedScalarFieldContainer[int]
    legend: _containers.RepeatedCompositeFieldContainer[PlaneKey]
    held: _job_pb2.Request
    def __init__(self, columns: _Optional[_Union[PlaneAxis, _Mapping]] = ..., rows: _Optional[_Union[PlaneAxis, _Mapping]] = ..., cells: _Optional[_Iterable[int]] = ..., legend: _Optional[_Iterable[_Union[PlaneKey, _Mapping]]] = ..., held: _Optional[_Union[_job_pb2.Request, _Mapping]] = ...) -> None: ...

class PlaneAxis(_message.Message):
    __slots__ = ("name", "firsts", "lasts", "thinned")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FIRSTS_FIELD_NUMBER: _ClassVar[int]
    LASTS_FIELD_NUMBER: _ClassVar[int]
    THINNED_FIELD_NUMBER: _ClassVar[int]
    name: str
    firsts: _containers.RepeatedScalarFieldContainer[int]
    lasts: _containers.RepeatedScalarFieldContainer[int]
    thinned: bool
    def __init__(self, name: _Optional[str] = ..., firsts: _Optional[_Iterable[int]] = ..., lasts: _Optional[_Iterable[int]] = ..., thinned: bool = ...) -> None: ...

class PlaneKey(_message.Message):
    __slots__ = ("kind", "graphs")
    KIND_FIELD_NUMBER: _ClassVar[int]
    GRAPHS_FIELD_NUMBER: _ClassVar[int]
    kind: str
    graphs: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, kind: _Optional[str] = ..., graphs: _Optional[_Iterable[str]] = ...) -> None: ...

class Buckets(_message.Message):
    __slots__ = ("column", "requests", "best", "powers_of_two")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    BEST_FIELD_NUMBER: _ClassVar[int]
    POWERS_OF_TWO_FIELD_NUMBER: _ClassVar[int]
    column: str
    requests: int
    best: Padding
    powers_of_two: Padding
    def __init__(self, column: _Optional[str] = ..., requests: _Optional[int] = ..., best: _Optional[_Union[Padding, _Mapping]] = ..., powers_of_two: _Optional[_Union[Padding, _Mapping]] = ...) -> None: ...

class Padding(_message.Message):
    __slots__ = ("sizes", "counts", "wasted", "wasted_share")
    SIZES_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    WASTED_FIELD_NUMBER: _ClassVar[int]
    WASTED_SHARE_FIELD_NUMBER: _ClassVar[int]
    sizes: _containers.RepeatedScalarFieldContainer[int]
    counts: _containers.RepeatedScalarFieldContainer[int]
    wasted: int
    wasted_share: float
    def __init__(self, sizes: _Optional[_Iterable[int]] = ..., counts: _Optional[_Iterable[int]] = ..., wasted: _Optional[int] = ..., wasted_share: _Optional[float] = ...) -> None: ...
