from shapediag_proto.v1 import annotations_pb2 as _annotations_pb2
from shapediag_proto.v1 import cover_pb2 as _cover_pb2
from shapediag_proto.v1 import diff_pb2 as _diff_pb2
from shapediag_proto.v1 import export_pb2 as _export_pb2
from shapediag_proto.v1 import job_pb2 as _job_pb2
from shapediag_proto.v1 import profile_pb2 as _profile_pb2
from shapediag_proto.v1 import repair_pb2 as _repair_pb2
from shapediag_proto.v1 import report_pb2 as _report_pb2
from shapediag_proto.v1 import repro_pb2 as _repro_pb2
from shapediag_proto.v1 import sizes_pb2 as _sizes_pb2
from shapediag_proto.v1 import sweep_pb2 as _sweep_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union
from shapediag_proto.v1.job_pb2 import JobSpec as JobSpec
from shapediag_proto.v1.job_pb2 import FixTask as FixTask
from shapediag_proto.v1.job_pb2 import VerifyTask as VerifyTask
from shapediag_proto.v1.job_pb2 import CheckTask as CheckTask
from shapediag_proto.v1.job_pb2 import ReproTask as ReproTask
from shapediag_proto.v1.job_pb2 import ExportTask as ExportTask
from shapediag_proto.v1.job_pb2 import CoverTask as CoverTask
from shapediag_proto.v1.job_pb2 import Parameter as Parameter
from shapediag_proto.v1.job_pb2 import Request as Request
from shapediag_proto.v1.job_pb2 import FileChange as FileChange
from shapediag_proto.v1.job_pb2 import Attribute as Attribute
from shapediag_proto.v1.job_pb2 import ZooModel as ZooModel
from shapediag_proto.v1.job_pb2 import ModelOptions as ModelOptions
from shapediag_proto.v1.job_pb2 import InputSpec as InputSpec
from shapediag_proto.v1.job_pb2 import BundleFile as BundleFile

DESCRIPTOR: _descriptor.FileDescriptor

class GetServerInfoRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ServerInfo(_message.Message):
    __slots__ = ("version", "gpus", "limits", "queued_jobs", "running_jobs", "store_bytes", "ready_workers")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    GPUS_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    QUEUED_JOBS_FIELD_NUMBER: _ClassVar[int]
    RUNNING_JOBS_FIELD_NUMBER: _ClassVar[int]
    STORE_BYTES_FIELD_NUMBER: _ClassVar[int]
    READY_WORKERS_FIELD_NUMBER: _ClassVar[int]
    version: str
    gpus: _containers.RepeatedCompositeFieldContainer[Gpu]
    limits: Limits
    queued_jobs: int
    running_jobs: int
    store_bytes: int
    ready_workers: int
    def __init__(self, version: _Optional[str] = ..., gpus: _Optional[_Iterable[_Union[Gpu, _Mapping]]] = ..., limits: _Optional[_Union[Limits, _Mapping]] = ..., queued_jobs: _Optional[int] = ..., running_jobs: _Optional[int] = ..., store_bytes: _Optional[int] = ..., ready_workers: _Optional[int] = ...) -> None: ...

class Gpu(_message.Message):
    __slots__ = ("uuid", "name", "memory_bytes", "ordinal")
    UUID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    ORDINAL_FIELD_NUMBER: _ClassVar[int]
    uuid: str
    name: str
    memory_bytes: int
    ordinal: int
    def __init__(self, uuid: _Optional[str] = ..., name: _Optional[str] = ..., memory_bytes: _Optional[int] = ..., ordinal: _Optional[int] = ...) -> None: ...

class Limits(_message.Message):
    __slots__ = ("running_jobs", "queued_jobs", "job_seconds", "job_memory_bytes", "store_bytes", "trace_bytes", "bundle_bytes", "bundle_files")
    RUNNING_JOBS_FIELD_NUMBER: _ClassVar[int]
    QUEUED_JOBS_FIELD_NUMBER: _ClassVar[int]
    JOB_SECONDS_FIELD_NUMBER: _ClassVar[int]
    JOB_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    STORE_BYTES_FIELD_NUMBER: _ClassVar[int]
    TRACE_BYTES_FIELD_NUMBER: _ClassVar[int]
    BUNDLE_BYTES_FIELD_NUMBER: _ClassVar[int]
    BUNDLE_FILES_FIELD_NUMBER: _ClassVar[int]
    running_jobs: int
    queued_jobs: int
    job_seconds: float
    job_memory_bytes: int
    store_bytes: int
    trace_bytes: int
    bundle_bytes: int
    bundle_files: int
    def __init__(self, running_jobs: _Optional[int] = ..., queued_jobs: _Optional[int] = ..., job_seconds: _Optional[float] = ..., job_memory_bytes: _Optional[int] = ..., store_bytes: _Optional[int] = ..., trace_bytes: _Optional[int] = ..., bundle_bytes: _Optional[int] = ..., bundle_files: _Optional[int] = ...) -> None: ...

class CheckRuntimeRequest(_message.Message):
    __slots__ = ("python",)
    PYTHON_FIELD_NUMBER: _ClassVar[int]
    python: str
    def __init__(self, python: _Optional[str] = ...) -> None: ...

class Runtime(_message.Message):
    __slots__ = ("python", "versions", "gpus", "problems", "notes", "confinement")
    class VersionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    PYTHON_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    GPUS_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    CONFINEMENT_FIELD_NUMBER: _ClassVar[int]
    python: str
    versions: _containers.ScalarMap[str, str]
    gpus: _containers.RepeatedScalarFieldContainer[str]
    problems: _containers.RepeatedScalarFieldContainer[str]
    notes: _containers.RepeatedScalarFieldContainer[str]
    confinement: str
    def __init__(self, python: _Optional[str] = ..., versions: _Optional[_Mapping[str, str]] = ..., gpus: _Optional[_Iterable[str]] = ..., problems: _Optional[_Iterable[str]] = ..., notes: _Optional[_Iterable[str]] = ..., confinement: _Optional[str] = ...) -> None: ...

class JobRef(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("id", "state", "label", "detail", "trace_id", "gpu", "repair", "verification", "coverage", "check", "export", "reproducer")
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STATE_UNSPECIFIED: _ClassVar[Job.State]
        QUEUED: _ClassVar[Job.State]
        RUNNING: _ClassVar[Job.State]
        FINISHED: _ClassVar[Job.State]
        CANCELLED: _ClassVar[Job.State]
        REFUSED: _ClassVar[Job.State]
        LOST: _ClassVar[Job.State]
    STATE_UNSPECIFIED: Job.State
    QUEUED: Job.State
    RUNNING: Job.State
    FINISHED: Job.State
    CANCELLED: Job.State
    REFUSED: Job.State
    LOST: Job.State
    ID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    GPU_FIELD_NUMBER: _ClassVar[int]
    REPAIR_FIELD_NUMBER: _ClassVar[int]
    VERIFICATION_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_FIELD_NUMBER: _ClassVar[int]
    CHECK_FIELD_NUMBER: _ClassVar[int]
    EXPORT_FIELD_NUMBER: _ClassVar[int]
    REPRODUCER_FIELD_NUMBER: _ClassVar[int]
    id: str
    state: Job.State
    label: str
    detail: str
    trace_id: str
    gpu: str
    repair: _repair_pb2.Repair
    verification: _repair_pb2.Verification
    coverage: _cover_pb2.Coverage
    check: _repair_pb2.Check
    export: _export_pb2.Export
    reproducer: _repro_pb2.Reproducer
    def __init__(self, id: _Optional[str] = ..., state: _Optional[_Union[Job.State, str]] = ..., label: _Optional[str] = ..., detail: _Optional[str] = ..., trace_id: _Optional[str] = ..., gpu: _Optional[str] = ..., repair: _Optional[_Union[_repair_pb2.Repair, _Mapping]] = ..., verification: _Optional[_Union[_repair_pb2.Verification, _Mapping]] = ..., coverage: _Optional[_Union[_cover_pb2.Coverage, _Mapping]] = ..., check: _Optional[_Union[_repair_pb2.Check, _Mapping]] = ..., export: _Optional[_Union[_export_pb2.Export, _Mapping]] = ..., reproducer: _Optional[_Union[_repro_pb2.Reproducer, _Mapping]] = ...) -> None: ...

class WatchJobRequest(_message.Message):
    __slots__ = ("id", "after")
    ID_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    id: str
    after: int
    def __init__(self, id: _Optional[str] = ..., after: _Optional[int] = ...) -> None: ...

class JobEvent(_message.Message):
    __slots__ = ("sequence", "job", "stdout", "stderr", "progress", "part")
    class Part(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        OWN: _ClassVar[JobEvent.Part]
        TORCH_LOG: _ClassVar[JobEvent.Part]
        TRACEBACK: _ClassVar[JobEvent.Part]
    OWN: JobEvent.Part
    TORCH_LOG: JobEvent.Part
    TRACEBACK: JobEvent.Part
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    STDOUT_FIELD_NUMBER: _ClassVar[int]
    STDERR_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    job: Job
    stdout: bytes
    stderr: bytes
    progress: Progress
    part: JobEvent.Part
    def __init__(self, sequence: _Optional[int] = ..., job: _Optional[_Union[Job, _Mapping]] = ..., stdout: _Optional[bytes] = ..., stderr: _Optional[bytes] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ..., part: _Optional[_Union[JobEvent.Part, str]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("seconds", "compiles", "events", "function", "phase", "trials", "activity")
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    COMPILES_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    ACTIVITY_FIELD_NUMBER: _ClassVar[int]
    seconds: float
    compiles: int
    events: int
    function: str
    phase: str
    trials: int
    activity: str
    def __init__(self, seconds: _Optional[float] = ..., compiles: _Optional[int] = ..., events: _Optional[int] = ..., function: _Optional[str] = ..., phase: _Optional[str] = ..., trials: _Optional[int] = ..., activity: _Optional[str] = ...) -> None: ...

class TraceRef(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class TraceChunk(_message.Message):
    __slots__ = ("data", "total_bytes")
    DATA_FIELD_NUMBER: _ClassVar[int]
    TOTAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    total_bytes: int
    def __init__(self, data: _Optional[bytes] = ..., total_bytes: _Optional[int] = ...) -> None: ...

class TraceInfo(_message.Message):
    __slots__ = ("id", "target", "outcome", "complete", "compiles", "bytes", "modified_unix_ns")
    ID_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    COMPILES_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    MODIFIED_UNIX_NS_FIELD_NUMBER: _ClassVar[int]
    id: str
    target: str
    outcome: str
    complete: bool
    compiles: int
    bytes: int
    modified_unix_ns: int
    def __init__(self, id: _Optional[str] = ..., target: _Optional[str] = ..., outcome: _Optional[str] = ..., complete: bool = ..., compiles: _Optional[int] = ..., bytes: _Optional[int] = ..., modified_unix_ns: _Optional[int] = ...) -> None: ...

class ListTracesRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class TraceList(_message.Message):
    __slots__ = ("traces",)
    TRACES_FIELD_NUMBER: _ClassVar[int]
    traces: _containers.RepeatedCompositeFieldContainer[TraceInfo]
    def __init__(self, traces: _Optional[_Iterable[_Union[TraceInfo, _Mapping]]] = ...) -> None: ...

class PruneTracesRequest(_message.Message):
    __slots__ = ("keep", "older_than_seconds", "max_bytes")
    KEEP_FIELD_NUMBER: _ClassVar[int]
    OLDER_THAN_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MAX_BYTES_FIELD_NUMBER: _ClassVar[int]
    keep: int
    older_than_seconds: float
    max_bytes: int
    def __init__(self, keep: _Optional[int] = ..., older_than_seconds: _Optional[float] = ..., max_bytes: _Optional[int] = ...) -> None: ...

class WhyRequest(_message.Message):
    __slots__ = ("trace_id", "subject")
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    trace_id: str
    subject: str
    def __init__(self, trace_id: _Optional[str] = ..., subject: _Optional[str] = ...) -> None: ...

class SizesRequest(_message.Message):
    __slots__ = ("trace_id", "time_limit")
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    TIME_LIMIT_FIELD_NUMBER: _ClassVar[int]
    trace_id: str
    time_limit: float
    def __init__(self, trace_id: _Optional[str] = ..., time_limit: _Optional[float] = ...) -> None: ...

class TryRequest(_message.Message):
    __slots__ = ("trace_id", "arguments", "within", "time_limit")
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    WITHIN_FIELD_NUMBER: _ClassVar[int]
    TIME_LIMIT_FIELD_NUMBER: _ClassVar[int]
    trace_id: str
    arguments: _containers.RepeatedCompositeFieldContainer[_sizes_pb2.Argument]
    within: str
    time_limit: float
    def __init__(self, trace_id: _Optional[str] = ..., arguments: _Optional[_Iterable[_Union[_sizes_pb2.Argument, _Mapping]]] = ..., within: _Optional[str] = ..., time_limit: _Optional[float] = ...) -> None: ...

class Assertion(_message.Message):
    __slots__ = ("trace_id", "kind", "size", "arguments", "within")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        KIND_UNSPECIFIED: _ClassVar[Assertion.Kind]
        NO_RECOMPILES: _ClassVar[Assertion.Kind]
        DYNAMIC: _ClassVar[Assertion.Kind]
        UNGUARDED: _ClassVar[Assertion.Kind]
        ACCEPTS: _ClassVar[Assertion.Kind]
    KIND_UNSPECIFIED: Assertion.Kind
    NO_RECOMPILES: Assertion.Kind
    DYNAMIC: Assertion.Kind
    UNGUARDED: Assertion.Kind
    ACCEPTS: Assertion.Kind
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    WITHIN_FIELD_NUMBER: _ClassVar[int]
    trace_id: str
    kind: Assertion.Kind
    size: str
    arguments: _containers.RepeatedCompositeFieldContainer[_sizes_pb2.Argument]
    within: str
    def __init__(self, trace_id: _Optional[str] = ..., kind: _Optional[_Union[Assertion.Kind, str]] = ..., size: _Optional[str] = ..., arguments: _Optional[_Iterable[_Union[_sizes_pb2.Argument, _Mapping]]] = ..., within: _Optional[str] = ...) -> None: ...

class DiffRequest(_message.Message):
    __slots__ = ("old_trace_id", "baseline", "new_trace_id", "time_limit")
    OLD_TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    NEW_TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    TIME_LIMIT_FIELD_NUMBER: _ClassVar[int]
    old_trace_id: str
    baseline: _diff_pb2.Baseline
    new_trace_id: str
    time_limit: float
    def __init__(self, old_trace_id: _Optional[str] = ..., baseline: _Optional[_Union[_diff_pb2.Baseline, _Mapping]] = ..., new_trace_id: _Optional[str] = ..., time_limit: _Optional[float] = ...) -> None: ...

class ProfileRequest(_message.Message):
    __slots__ = ("trace_id", "top", "spans")
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    SPANS_FIELD_NUMBER: _ClassVar[int]
    trace_id: str
    top: int
    spans: bool
    def __init__(self, trace_id: _Optional[str] = ..., top: _Optional[int] = ..., spans: bool = ...) -> None: ...

class ExplainRequest(_message.Message):
    __slots__ = ("text", "trace_id")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    text: bytes
    trace_id: str
    def __init__(self, text: _Optional[bytes] = ..., trace_id: _Optional[str] = ...) -> None: ...

class Explanation(_message.Message):
    __slots__ = ("findings",)
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    findings: _containers.RepeatedCompositeFieldContainer[_report_pb2.Finding]
    def __init__(self, findings: _Optional[_Iterable[_Union[_report_pb2.Finding, _Mapping]]] = ...) -> None: ...

class TriageRequest(_message.Message):
    __slots__ = ("table",)
    TABLE_FIELD_NUMBER: _ClassVar[int]
    table: bytes
    def __init__(self, table: _Optional[bytes] = ...) -> None: ...
