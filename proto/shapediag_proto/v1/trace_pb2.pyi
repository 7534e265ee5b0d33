from shapediag_proto.v1 import job_pb2 as _job_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Record(_message.Message):
    __slots__ = ("header", "end", "gaps", "files", "lines", "frames", "expressions", "compiles", "environments", "events", "operators", "results", "repeats", "processes", "syntax", "fixes", "reruns", "coverage", "check")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    GAPS_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    EXPRESSIONS_FIELD_NUMBER: _ClassVar[int]
    COMPILES_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENTS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    OPERATORS_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    REPEATS_FIELD_NUMBER: _ClassVar[int]
    PROCESSES_FIELD_NUMBER: _ClassVar[int]
    SYNTAX_FIELD_NUMBER: _ClassVar[int]
    FIXES_FIELD_NUMBER: _ClassVar[int]
    RERUNS_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_FIELD_NUMBER: _ClassVar[int]
    CHECK_FIELD_NUMBER: _ClassVar[int]
    header: Header
    end: End
    gaps: _containers.RepeatedCompositeFieldContainer[Gap]
    files: _containers.RepeatedCompositeFieldContainer[SourceFile]
    lines: _containers.RepeatedCompositeFieldContainer[SourceLine]
    frames: _containers.RepeatedCompositeFieldContainer[Frame]
    expressions: _containers.RepeatedCompositeFieldContainer[Expression]
    compiles: _containers.RepeatedCompositeFieldContainer[Compile]
    environments: _containers.RepeatedCompositeFieldContainer[Environment]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    operators: _containers.RepeatedCompositeFieldContainer[Operator]
    results: _containers.RepeatedCompositeFieldContainer[OperatorResult]
    repeats: _containers.RepeatedCompositeFieldContainer[Repeats]
    processes: _containers.RepeatedScalarFieldContainer[bytes]
    syntax: _containers.RepeatedCompositeFieldContainer[Syntax]
    fixes: _containers.RepeatedScalarFieldContainer[bytes]
    reruns: _containers.RepeatedCompositeFieldContainer[Rerun]
    coverage: bytes
    check: ResultCheck
    def __init__(self, header: _Optional[_Union[Header, _Mapping]] = ..., end: _Optional[_Union[End, _Mapping]] = ..., gaps: _Optional[_Iterable[_Union[Gap, _Mapping]]] = ..., files: _Optional[_Iterable[_Union[SourceFile, _Mapping]]] = ..., lines: _Optional[_Iterable[_Union[SourceLine, _Mapping]]] = ..., frames: _Optional[_Iterable[_Union[Frame, _Mapping]]] = ..., expressions: _Optional[_Iterable[_Union[Expression, _Mapping]]] = ..., compiles: _Optional[_Iterable[_Union[Compile, _Mapping]]] = ..., environments: _Optional[_Iterable[_Union[Environment, _Mapping]]] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., operators: _Optional[_Iterable[_Union[Operator, _Mapping]]] = ..., results: _Optional[_Iterable[_Union[OperatorResult, _Mapping]]] = ..., repeats: _Optional[_Iterable[_Union[Repeats, _Mapping]]] = ..., processes: _Optional[_Iterable[bytes]] = ..., syntax: _Optional[_Iterable[_Union[Syntax, _Mapping]]] = ..., fixes: _Optional[_Iterable[bytes]] = ..., reruns: _Optional[_Iterable[_Union[Rerun, _Mapping]]] = ..., coverage: _Optional[bytes] = ..., check: _Optional[_Union[ResultCheck, _Mapping]] = ...) -> None: ...

class ResultCheck(_message.Message):
    __slots__ = ("sizes", "wrong", "refused_by_eager")
    SIZES_FIELD_NUMBER: _ClassVar[int]
    WRONG_FIELD_NUMBER: _ClassVar[int]
    REFUSED_BY_EAGER_FIELD_NUMBER: _ClassVar[int]
    sizes: _containers.RepeatedCompositeFieldContainer[CheckedSize]
    wrong: _containers.RepeatedCompositeFieldContainer[WrongResult]
    refused_by_eager: _containers.RepeatedCompositeFieldContainer[SizeValues]
    def __init__(self, sizes: _Optional[_Iterable[_Union[CheckedSize, _Mapping]]] = ..., wrong: _Optional[_Iterable[_Union[WrongResult, _Mapping]]] = ..., refused_by_eager: _Optional[_Iterable[_Union[SizeValues, _Mapping]]] = ...) -> None: ...

class CheckedSize(_message.Message):
    __slots__ = ("function", "name", "right", "wrong", "failing", "own")
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    WRONG_FIELD_NUMBER: _ClassVar[int]
    FAILING_FIELD_NUMBER: _ClassVar[int]
    OWN_FIELD_NUMBER: _ClassVar[int]
    function: str
    name: str
    right: _containers.RepeatedScalarFieldContainer[int]
    wrong: _containers.RepeatedScalarFieldContainer[int]
    failing: _containers.RepeatedScalarFieldContainer[int]
    own: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, function: _Optional[str] = ..., name: _Optional[str] = ..., right: _Optional[_Iterable[int]] = ..., wrong: _Optional[_Iterable[int]] = ..., failing: _Optional[_Iterable[int]] = ..., own: _Optional[_Iterable[int]] = ...) -> None: ...

class SizeValues(_message.Message):
    __slots__ = ("values",)
    class ValuesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.ScalarMap[str, int]
    def __init__(self, values: _Optional[_Mapping[str, int]] = ...) -> None: ...

class WrongResult(_message.Message):
    __slots__ = ("function", "call", "sizes", "difference", "caller", "is_own_call", "stage", "static_too", "first", "operator", "first_difference", "fake_kernel", "dimension", "real_sizes", "obstacle", "guard_filter")
    class Line(_message.Message):
        __slots__ = ("file", "line", "function", "source")
        FILE_FIELD_NUMBER: _ClassVar[int]
        LINE_FIELD_NUMBER: _ClassVar[int]
        FUNCTION_FIELD_NUMBER: _ClassVar[int]
        SOURCE_FIELD_NUMBER: _ClassVar[int]
        file: str
        line: int
        function: str
        source: str
        def __init__(self, file: _Optional[str] = ..., line: _Optional[int] = ..., function: _Optional[str] = ..., source: _Optional[str] = ...) -> None: ...
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    DIFFERENCE_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    IS_OWN_CALL_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    STATIC_TOO_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    FIRST_DIFFERENCE_FIELD_NUMBER: _ClassVar[int]
    FAKE_KERNEL_FIELD_NUMBER: _ClassVar[int]
    DIMENSION_FIELD_NUMBER: _ClassVar[int]
    REAL_SIZES_FIELD_NUMBER: _ClassVar[int]
    OBSTACLE_FIELD_NUMBER: _ClassVar[int]
    GUARD_FILTER_FIELD_NUMBER: _ClassVar[int]
    function: str
    call: str
    sizes: SizeValues
    difference: str
    caller: WrongResult.Line
    is_own_call: bool
    stage: str
    static_too: bool
    first: WrongResult.Line
    operator: str
    first_difference: str
    fake_kernel: WrongResult.Line
    dimension: int
    real_sizes: _containers.RepeatedCompositeFieldContainer[SizeValues]
    obstacle: str
    guard_filter: WrongResult.Line
    def __init__(self, function: _Optional[str] = ..., call: _Optional[str] = ..., sizes: _Optional[_Union[SizeValues, _Mapping]] = ..., difference: _Optional[str] = ..., caller: _Optional[_Union[WrongResult.Line, _Mapping]] = ..., is_own_call: bool = ..., stage: _Optional[str] = ..., static_too: bool = ..., first: _Optional[_Union[WrongResult.Line, _Mapping]] = ..., operator: _Optional[str] = ..., first_difference: _Optional[str] = ..., fake_kernel: _Optional[_Union[WrongResult.Line, _Mapping]] = ..., dimension: _Optional[int] = ..., real_sizes: _Optional[_Iterable[_Union[SizeValues, _Mapping]]] = ..., obstacle: _Optional[str] = ..., guard_filter: _Optional[_Union[WrongResult.Line, _Mapping]] = ...) -> None: ...

class Rerun(_message.Message):
    __slots__ = ("how", "outcome", "details", "file", "line", "function", "source", "had_symbols", "trace")
    HOW_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    HAD_SYMBOLS_FIELD_NUMBER: _ClassVar[int]
    TRACE_FIELD_NUMBER: _ClassVar[int]
    how: str
    outcome: str
    details: _containers.RepeatedScalarFieldContainer[str]
    file: str
    line: int
    function: str
    source: str
    had_symbols: bool
    trace: bytes
    def __init__(self, how: _Optional[str] = ..., outcome: _Optional[str] = ..., details: _Optional[_Iterable[str]] = ..., file: _Optional[str] = ..., line: _Optional[int] = ..., function: _Optional[str] = ..., source: _Optional[str] = ..., had_symbols: bool = ..., trace: _Optional[bytes] = ...) -> None: ...

class Header(_message.Message):
    __slots__ = ("target", "origin", "started_unix_ns", "working_directory", "versions", "device", "simulated", "assumptions", "rank", "process_id", "job")
    class VersionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TARGET_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    STARTED_UNIX_NS_FIELD_NUMBER: _ClassVar[int]
    WORKING_DIRECTORY_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    SIMULATED_FIELD_NUMBER: _ClassVar[int]
    ASSUMPTIONS_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    PROCESS_ID_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    target: str
    origin: str
    started_unix_ns: int
    working_directory: str
    versions: _containers.ScalarMap[str, str]
    device: str
    simulated: bool
    assumptions: _containers.RepeatedScalarFieldContainer[str]
    rank: int
    process_id: int
    job: _job_pb2.JobSpec
    def __init__(self, target: _Optional[str] = ..., origin: _Optional[str] = ..., started_unix_ns: _Optional[int] = ..., working_directory: _Optional[str] = ..., versions: _Optional[_Mapping[str, str]] = ..., device: _Optional[str] = ..., simulated: bool = ..., assumptions: _Optional[_Iterable[str]] = ..., rank: _Optional[int] = ..., process_id: _Optional[int] = ..., job: _Optional[_Union[_job_pb2.JobSpec, _Mapping]] = ...) -> None: ...

class End(_message.Message):
    __slots__ = ("outcome", "detail", "error", "elapsed_ns", "recorder_ns")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ELAPSED_NS_FIELD_NUMBER: _ClassVar[int]
    RECORDER_NS_FIELD_NUMBER: _ClassVar[int]
    outcome: str
    detail: str
    error: int
    elapsed_ns: int
    recorder_ns: int
    def __init__(self, outcome: _Optional[str] = ..., detail: _Optional[str] = ..., error: _Optional[int] = ..., elapsed_ns: _Optional[int] = ..., recorder_ns: _Optional[int] = ...) -> None: ...

class Gap(_message.Message):
    __slots__ = ("description",)
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    description: str
    def __init__(self, description: _Optional[str] = ...) -> None: ...

class SourceFile(_message.Message):
    __slots__ = ("path", "owner", "sha256", "changed")
    class Owner(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        OWNER_UNSPECIFIED: _ClassVar[SourceFile.Owner]
        USER: _ClassVar[SourceFile.Owner]
        LIBRARY: _ClassVar[SourceFile.Owner]
        TORCH: _ClassVar[SourceFile.Owner]
        GENERATED: _ClassVar[SourceFile.Owner]
    OWNER_UNSPECIFIED: SourceFile.Owner
    USER: SourceFile.Owner
    LIBRARY: SourceFile.Owner
    TORCH: SourceFile.Owner
    GENERATED: SourceFile.Owner
    PATH_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    CHANGED_FIELD_NUMBER: _ClassVar[int]
    path: str
    owner: SourceFile.Owner
    sha256: str
    changed: bool
    def __init__(self, path: _Optional[str] = ..., owner: _Optional[_Union[SourceFile.Owner, str]] = ..., sha256: _Optional[str] = ..., changed: bool = ...) -> None: ...

class SourceLine(_message.Message):
    __slots__ = ("file", "line", "text")
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    file: int
    line: int
    text: str
    def __init__(self, file: _Optional[int] = ..., line: _Optional[int] = ..., text: _Optional[str] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ("caller", "file", "line", "function", "column", "end_column")
    CALLER_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    END_COLUMN_FIELD_NUMBER: _ClassVar[int]
    caller: int
    file: int
    line: int
    function: str
    column: int
    end_column: int
    def __init__(self, caller: _Optional[int] = ..., file: _Optional[int] = ..., line: _Optional[int] = ..., function: _Optional[str] = ..., column: _Optional[int] = ..., end_column: _Optional[int] = ...) -> None: ...

class Syntax(_message.Message):
    __slots__ = ("frame", "line", "column", "end_line", "end_column", "code", "role", "targets", "test_line", "on_parameter")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    END_LINE_FIELD_NUMBER: _ClassVar[int]
    END_COLUMN_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    TEST_LINE_FIELD_NUMBER: _ClassVar[int]
    ON_PARAMETER_FIELD_NUMBER: _ClassVar[int]
    frame: int
    line: int
    column: int
    end_line: int
    end_column: int
    code: str
    role: str
    targets: _containers.RepeatedScalarFieldContainer[str]
    test_line: int
    on_parameter: bool
    def __init__(self, frame: _Optional[int] = ..., line: _Optional[int] = ..., column: _Optional[int] = ..., end_line: _Optional[int] = ..., end_column: _Optional[int] = ..., code: _Optional[str] = ..., role: _Optional[str] = ..., targets: _Optional[_Iterable[str]] = ..., test_line: _Optional[int] = ..., on_parameter: bool = ...) -> None: ...

class Expression(_message.Message):
    __slots__ = ("op", "args", "atom")
    OP_FIELD_NUMBER: _ClassVar[int]
    ARGS_FIELD_NUMBER: _ClassVar[int]
    ATOM_FIELD_NUMBER: _ClassVar[int]
    op: str
    args: _containers.RepeatedScalarFieldContainer[int]
    atom: str
    def __init__(self, op: _Optional[str] = ..., args: _Optional[_Iterable[int]] = ..., atom: _Optional[str] = ...) -> None: ...

class Compile(_message.Message):
    __slots__ = ("label", "entry", "function", "definition", "caller", "code_name", "aliases", "backend", "parent", "start_ns", "retried_by", "settings", "arguments", "repeated_inputs", "resumed_after", "break_result", "model_made", "jagged_made")
    class AliasesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class SettingsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class ArgumentsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class RepeatedInputsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class JaggedMadeEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    LABEL_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    DEFINITION_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    CODE_NAME_FIELD_NUMBER: _ClassVar[int]
    ALIASES_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    START_NS_FIELD_NUMBER: _ClassVar[int]
    RETRIED_BY_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    REPEATED_INPUTS_FIELD_NUMBER: _ClassVar[int]
    RESUMED_AFTER_FIELD_NUMBER: _ClassVar[int]
    BREAK_RESULT_FIELD_NUMBER: _ClassVar[int]
    MODEL_MADE_FIELD_NUMBER: _ClassVar[int]
    JAGGED_MADE_FIELD_NUMBER: _ClassVar[int]
    label: str
    entry: str
    function: str
    definition: int
    caller: int
    code_name: str
    aliases: _containers.ScalarMap[str, str]
    backend: str
    parent: int
    start_ns: int
    retried_by: str
    settings: _containers.ScalarMap[str, str]
    arguments: _containers.ScalarMap[str, str]
    repeated_inputs: _containers.ScalarMap[str, str]
    resumed_after: int
    break_result: str
    model_made: int
    jagged_made: _containers.ScalarMap[str, int]
    def __init__(self, label: _Optional[str] = ..., entry: _Optional[str] = ..., function: _Optional[str] = ..., definition: _Optional[int] = ..., caller: _Optional[int] = ..., code_name: _Optional[str] = ..., aliases: _Optional[_Mapping[str, str]] = ..., backend: _Optional[str] = ..., parent: _Optional[int] = ..., start_ns: _Optional[int] = ..., retried_by: _Optional[str] = ..., settings: _Optional[_Mapping[str, str]] = ..., arguments: _Optional[_Mapping[str, str]] = ..., repeated_inputs: _Optional[_Mapping[str, str]] = ..., resumed_after: _Optional[int] = ..., break_result: _Optional[str] = ..., model_made: _Optional[int] = ..., jagged_made: _Optional[_Mapping[str, int]] = ...) -> None: ...

class Environment(_message.Message):
    __slots__ = ("compile", "attempt", "defers_guards")
    COMPILE_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    DEFERS_GUARDS_FIELD_NUMBER: _ClassVar[int]
    compile: int
    attempt: int
    defers_guards: bool
    def __init__(self, compile: _Optional[int] = ..., attempt: _Optional[int] = ..., defers_guards: bool = ...) -> None: ...

class Value(_message.Message):
    __slots__ = ("is_tensor", "sizes", "strides", "storage_offset", "dtype", "device", "scalar", "environment", "type")
    IS_TENSOR_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    STRIDES_FIELD_NUMBER: _ClassVar[int]
    STORAGE_OFFSET_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    SCALAR_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    is_tensor: bool
    sizes: _containers.RepeatedScalarFieldContainer[int]
    strides: _containers.RepeatedScalarFieldContainer[int]
    storage_offset: int
    dtype: str
    device: str
    scalar: int
    environment: int
    type: str
    def __init__(self, is_tensor: bool = ..., sizes: _Optional[_Iterable[int]] = ..., strides: _Optional[_Iterable[int]] = ..., storage_offset: _Optional[int] = ..., dtype: _Optional[str] = ..., device: _Optional[str] = ..., scalar: _Optional[int] = ..., environment: _Optional[int] = ..., type: _Optional[str] = ...) -> None: ...

class NamedValue(_message.Message):
    __slots__ = ("name", "value", "assigned")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    ASSIGNED_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: Value
    assigned: int
    def __init__(self, name: _Optional[str] = ..., value: _Optional[_Union[Value, _Mapping]] = ..., assigned: _Optional[int] = ...) -> None: ...

class Operator(_message.Message):
    __slots__ = ("compile", "environment", "name", "stack", "operands", "schema", "fake_kernel", "real_kernel", "source", "container")
    COMPILE_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STACK_FIELD_NUMBER: _ClassVar[int]
    OPERANDS_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    FAKE_KERNEL_FIELD_NUMBER: _ClassVar[int]
    REAL_KERNEL_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    CONTAINER_FIELD_NUMBER: _ClassVar[int]
    compile: int
    environment: int
    name: str
    stack: int
    operands: _containers.RepeatedCompositeFieldContainer[Operand]
    schema: str
    fake_kernel: int
    real_kernel: int
    source: str
    container: str
    def __init__(self, compile: _Optional[int] = ..., environment: _Optional[int] = ..., name: _Optional[str] = ..., stack: _Optional[int] = ..., operands: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., schema: _Optional[str] = ..., fake_kernel: _Optional[int] = ..., real_kernel: _Optional[int] = ..., source: _Optional[str] = ..., container: _Optional[str] = ...) -> None: ...

class Operand(_message.Message):
    __slots__ = ("operator", "constant")
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    operator: int
    constant: int
    def __init__(self, operator: _Optional[int] = ..., constant: _Optional[int] = ...) -> None: ...

class OperatorResult(_message.Message):
    __slots__ = ("operator", "values")
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    operator: int
    values: _containers.RepeatedCompositeFieldContainer[Value]
    def __init__(self, operator: _Optional[int] = ..., values: _Optional[_Iterable[_Union[Value, _Mapping]]] = ...) -> None: ...

class Repeats(_message.Message):
    __slots__ = ("event", "count", "self_ns")
    EVENT_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SELF_NS_FIELD_NUMBER: _ClassVar[int]
    event: int
    count: int
    self_ns: int
    def __init__(self, event: _Optional[int] = ..., count: _Optional[int] = ..., self_ns: _Optional[int] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("compile", "environment", "phase", "stack", "torch_stack", "cause", "time_ns", "operator", "torch_operator", "instruction", "fused_stacks", "stack_is_live", "terms", "triton_kernel", "triton_parameter", "callee", "variables", "symbol", "reuse", "constant", "input", "guard", "replacement", "range", "divisibility", "assumption", "undecided", "simplification", "arithmetic", "guard_set", "restart", "graph_break", "automatic_dynamic", "guard_failure", "compile_end", "error", "activity", "kernel", "unbound", "declared_range", "guess", "cuda_graph", "enforcement", "spec_binding", "write")
    COMPILE_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    STACK_FIELD_NUMBER: _ClassVar[int]
    TORCH_STACK_FIELD_NUMBER: _ClassVar[int]
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    TORCH_OPERATOR_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTION_FIELD_NUMBER: _ClassVar[int]
    FUSED_STACKS_FIELD_NUMBER: _ClassVar[int]
    STACK_IS_LIVE_FIELD_NUMBER: _ClassVar[int]
    TERMS_FIELD_NUMBER: _ClassVar[int]
    TRITON_KERNEL_FIELD_NUMBER: _ClassVar[int]
    TRITON_PARAMETER_FIELD_NUMBER: _ClassVar[int]
    CALLEE_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    REUSE_FIELD_NUMBER: _ClassVar[int]
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    GUARD_FIELD_NUMBER: _ClassVar[int]
    REPLACEMENT_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    DIVISIBILITY_FIELD_NUMBER: _ClassVar[int]
    ASSUMPTION_FIELD_NUMBER: _ClassVar[int]
    UNDECIDED_FIELD_NUMBER: _ClassVar[int]
    SIMPLIFICATION_FIELD_NUMBER: _ClassVar[int]
    ARITHMETIC_FIELD_NUMBER: _ClassVar[int]
    GUARD_SET_FIELD_NUMBER: _ClassVar[int]
    RESTART_FIELD_NUMBER: _ClassVar[int]
    GRAPH_BREAK_FIELD_NUMBER: _ClassVar[int]
    AUTOMATIC_DYNAMIC_FIELD_NUMBER: _ClassVar[int]
    GUARD_FAILURE_FIELD_NUMBER: _ClassVar[int]
    COMPILE_END_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ACTIVITY_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    UNBOUND_FIELD_NUMBER: _ClassVar[int]
    DECLARED_RANGE_FIELD_NUMBER: _ClassVar[int]
    GUESS_FIELD_NUMBER: _ClassVar[int]
    CUDA_GRAPH_FIELD_NUMBER: _ClassVar[int]
    ENFORCEMENT_FIELD_NUMBER: _ClassVar[int]
    SPEC_BINDING_FIELD_NUMBER: _ClassVar[int]
    WRITE_FIELD_NUMBER: _ClassVar[int]
    compile: int
    environment: int
    phase: str
    stack: int
    torch_stack: int
    cause: int
    time_ns: int
    operator: int
    torch_operator: str
    instruction: str
    fused_stacks: _containers.RepeatedScalarFieldContainer[int]
    stack_is_live: bool
    terms: _containers.RepeatedCompositeFieldContainer[NamedValue]
    triton_kernel: str
    triton_parameter: str
    callee: str
    variables: _containers.RepeatedCompositeFieldContainer[NamedValue]
    symbol: Symbol
    reuse: SymbolReuse
    constant: ConstantSize
    input: Input
    guard: Guard
    replacement: Replacement
    range: RangeChange
    divisibility: Divisibility
    assumption: Assumption
    undecided: Undecided
    simplification: Simplification
    arithmetic: Arithmetic
    guard_set: GuardSet
    restart: Restart
    graph_break: GraphBreak
    automatic_dynamic: AutomaticDynamic
    guard_failure: GuardFailure
    compile_end: CompileEnd
    error: Error
    activity: Activity
    kernel: Kernel
    unbound: UnboundSymbol
    declared_range: RangeChange
    guess: Guess
    cuda_graph: CudaGraph
    enforcement: Enforcement
    spec_binding: SpecBinding
    write: Write
    def __init__(self, compile: _Optional[int] = ..., environment: _Optional[int] = ..., phase: _Optional[str] = ..., stack: _Optional[int] = ..., torch_stack: _Optional[int] = ..., cause: _Optional[int] = ..., time_ns: _Optional[int] = ..., operator: _Optional[int] = ..., torch_operator: _Optional[str] = ..., instruction: _Optional[str] = ..., fused_stacks: _Optional[_Iterable[int]] = ..., stack_is_live: bool = ..., terms: _Optional[_Iterable[_Union[NamedValue, _Mapping]]] = ..., triton_kernel: _Optional[str] = ..., triton_parameter: _Optional[str] = ..., callee: _Optional[str] = ..., variables: _Optional[_Iterable[_Union[NamedValue, _Mapping]]] = ..., symbol: _Optional[_Union[Symbol, _Mapping]] = ..., reuse: _Optional[_Union[SymbolReuse, _Mapping]] = ..., constant: _Optional[_Union[ConstantSize, _Mapping]] = ..., input: _Optional[_Union[Input, _Mapping]] = ..., guard: _Optional[_Union[Guard, _Mapping]] = ..., replacement: _Optional[_Union[Replacement, _Mapping]] = ..., range: _Optional[_Union[RangeChange, _Mapping]] = ..., divisibility: _Optional[_Union[Divisibility, _Mapping]] = ..., assumption: _Optional[_Union[Assumption, _Mapping]] = ..., undecided: _Optional[_Union[Undecided, _Mapping]] = ..., simplification: _Optional[_Union[Simplification, _Mapping]] = ..., arithmetic: _Optional[_Union[Arithmetic, _Mapping]] = ..., guard_set: _Optional[_Union[GuardSet, _Mapping]] = ..., restart: _Optional[_Union[Restart, _Mapping]] = ..., graph_break: _Optional[_Union[GraphBreak, _Mapping]] = ..., automatic_dynamic: _Optional[_Union[AutomaticDynamic, _Mapping]] = ..., guard_failure: _Optional[_Union[GuardFailure, _Mapping]] = ..., compile_end: _Optional[_Union[CompileEnd, _Mapping]] = ..., error: _Optional[_Union[Error, _Mapping]] = ..., activity: _Optional[_Union[Activity, _Mapping]] = ..., kernel: _Optional[_Union[Kernel, _Mapping]] = ..., unbound: _Optional[_Union[UnboundSymbol, _Mapping]] = ..., declared_range: _Optional[_Union[RangeChange, _Mapping]] = ..., guess: _Optional[_Union[Guess, _Mapping]] = ..., cuda_graph: _Optional[_Union[CudaGraph, _Mapping]] = ..., enforcement: _Optional[_Union[Enforcement, _Mapping]] = ..., spec_binding: _Optional[_Union[SpecBinding, _Mapping]] = ..., write: _Optional[_Union[Write, _Mapping]] = ...) -> None: ...

class Symbol(_message.Message):
    __slots__ = ("name", "backed", "source", "hint", "lower", "upper", "declaration")
    NAME_FIELD_NUMBER: _ClassVar[int]
    BACKED_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    HINT_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    DECLARATION_FIELD_NUMBER: _ClassVar[int]
    name: str
    backed: bool
    source: str
    hint: int
    lower: int
    upper: int
    declaration: Declaration
    def __init__(self, name: _Optional[str] = ..., backed: bool = ..., source: _Optional[str] = ..., hint: _Optional[int] = ..., lower: _Optional[int] = ..., upper: _Optional[int] = ..., declaration: _Optional[_Union[Declaration, _Mapping]] = ...) -> None: ...

class Declaration(_message.Message):
    __slots__ = ("how", "name", "lower", "upper", "stack")
    HOW_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    STACK_FIELD_NUMBER: _ClassVar[int]
    how: str
    name: str
    lower: int
    upper: int
    stack: int
    def __init__(self, how: _Optional[str] = ..., name: _Optional[str] = ..., lower: _Optional[int] = ..., upper: _Optional[int] = ..., stack: _Optional[int] = ...) -> None: ...

class SpecBinding(_message.Message):
    __slots__ = ("symbol", "declaration")
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    DECLARATION_FIELD_NUMBER: _ClassVar[int]
    symbol: str
    declaration: Declaration
    def __init__(self, symbol: _Optional[str] = ..., declaration: _Optional[_Union[Declaration, _Mapping]] = ...) -> None: ...

class SymbolReuse(_message.Message):
    __slots__ = ("symbol", "source")
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    symbol: str
    source: str
    def __init__(self, symbol: _Optional[str] = ..., source: _Optional[str] = ...) -> None: ...

class ConstantSize(_message.Message):
    __slots__ = ("source", "value", "declaration")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    DECLARATION_FIELD_NUMBER: _ClassVar[int]
    source: str
    value: int
    declaration: Declaration
    def __init__(self, source: _Optional[str] = ..., value: _Optional[int] = ..., declaration: _Optional[_Union[Declaration, _Mapping]] = ...) -> None: ...

class Input(_message.Message):
    __slots__ = ("source", "real", "symbolic")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    REAL_FIELD_NUMBER: _ClassVar[int]
    SYMBOLIC_FIELD_NUMBER: _ClassVar[int]
    source: str
    real: Value
    symbolic: Value
    def __init__(self, source: _Optional[str] = ..., real: _Optional[_Union[Value, _Mapping]] = ..., symbolic: _Optional[_Union[Value, _Mapping]] = ...) -> None: ...

class Guard(_message.Message):
    __slots__ = ("expression", "asked", "status", "runtime_assert", "replayed", "stated", "simplifications", "otherwise_raises")
    class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STATUS_UNSPECIFIED: _ClassVar[Guard.Status]
        LIVE: _ClassVar[Guard.Status]
        SUPPRESSED: _ClassVar[Guard.Status]
        FROZEN: _ClassVar[Guard.Status]
    STATUS_UNSPECIFIED: Guard.Status
    LIVE: Guard.Status
    SUPPRESSED: Guard.Status
    FROZEN: Guard.Status
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    ASKED_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    RUNTIME_ASSERT_FIELD_NUMBER: _ClassVar[int]
    REPLAYED_FIELD_NUMBER: _ClassVar[int]
    STATED_FIELD_NUMBER: _ClassVar[int]
    SIMPLIFICATIONS_FIELD_NUMBER: _ClassVar[int]
    OTHERWISE_RAISES_FIELD_NUMBER: _ClassVar[int]
    expression: int
    asked: int
    status: Guard.Status
    runtime_assert: bool
    replayed: bool
    stated: bool
    simplifications: _containers.RepeatedScalarFieldContainer[int]
    otherwise_raises: bool
    def __init__(self, expression: _Optional[int] = ..., asked: _Optional[int] = ..., status: _Optional[_Union[Guard.Status, str]] = ..., runtime_assert: bool = ..., replayed: bool = ..., stated: bool = ..., simplifications: _Optional[_Iterable[int]] = ..., otherwise_raises: bool = ...) -> None: ...

class Replacement(_message.Message):
    __slots__ = ("symbol", "target", "reason")
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    symbol: str
    target: int
    reason: str
    def __init__(self, symbol: _Optional[str] = ..., target: _Optional[int] = ..., reason: _Optional[str] = ...) -> None: ...

class RangeChange(_message.Message):
    __slots__ = ("symbol", "lower", "upper", "old_lower", "old_upper")
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    OLD_LOWER_FIELD_NUMBER: _ClassVar[int]
    OLD_UPPER_FIELD_NUMBER: _ClassVar[int]
    symbol: str
    lower: int
    upper: int
    old_lower: int
    old_upper: int
    def __init__(self, symbol: _Optional[str] = ..., lower: _Optional[int] = ..., upper: _Optional[int] = ..., old_lower: _Optional[int] = ..., old_upper: _Optional[int] = ...) -> None: ...

class Divisibility(_message.Message):
    __slots__ = ("expression",)
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    expression: int
    def __init__(self, expression: _Optional[int] = ...) -> None: ...

class Assumption(_message.Message):
    __slots__ = ("expression", "value", "requested")
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    REQUESTED_FIELD_NUMBER: _ClassVar[int]
    expression: int
    value: bool
    requested: bool
    def __init__(self, expression: _Optional[int] = ..., value: bool = ..., requested: bool = ...) -> None: ...

class Guess(_message.Message):
    __slots__ = ("expression", "value")
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    expression: int
    value: int
    def __init__(self, expression: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...

class Undecided(_message.Message):
    __slots__ = ("expression",)
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    expression: int
    def __init__(self, expression: _Optional[int] = ...) -> None: ...

class Simplification(_message.Message):
    __slots__ = ("step", "before", "after", "elapsed_ns", "self_ns")
    STEP_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    ELAPSED_NS_FIELD_NUMBER: _ClassVar[int]
    SELF_NS_FIELD_NUMBER: _ClassVar[int]
    step: str
    before: int
    after: int
    elapsed_ns: int
    self_ns: int
    def __init__(self, step: _Optional[str] = ..., before: _Optional[int] = ..., after: _Optional[int] = ..., elapsed_ns: _Optional[int] = ..., self_ns: _Optional[int] = ...) -> None: ...

class Arithmetic(_message.Message):
    __slots__ = ("op", "left", "right", "result", "raised", "right_hint")
    OP_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    RAISED_FIELD_NUMBER: _ClassVar[int]
    RIGHT_HINT_FIELD_NUMBER: _ClassVar[int]
    op: str
    left: int
    right: int
    result: int
    raised: bool
    right_hint: int
    def __init__(self, op: _Optional[str] = ..., left: _Optional[int] = ..., right: _Optional[int] = ..., result: _Optional[int] = ..., raised: bool = ..., right_hint: _Optional[int] = ...) -> None: ...

class GuardSet(_message.Message):
    __slots__ = ("final", "failed", "guards", "inputs")
    FINAL_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    GUARDS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    final: bool
    failed: bool
    guards: _containers.RepeatedCompositeFieldContainer[InstalledGuard]
    inputs: _containers.RepeatedCompositeFieldContainer[NamedValue]
    def __init__(self, final: bool = ..., failed: bool = ..., guards: _Optional[_Iterable[_Union[InstalledGuard, _Mapping]]] = ..., inputs: _Optional[_Iterable[_Union[NamedValue, _Mapping]]] = ...) -> None: ...

class InstalledGuard(_message.Message):
    __slots__ = ("text", "kind", "events", "source")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    text: str
    kind: str
    events: _containers.RepeatedScalarFieldContainer[int]
    source: str
    def __init__(self, text: _Optional[str] = ..., kind: _Optional[str] = ..., events: _Optional[_Iterable[int]] = ..., source: _Optional[str] = ...) -> None: ...

class Enforcement(_message.Message):
    __slots__ = ("runner", "keeps_shape_guards", "keeps_asserts", "checks_constants", "checks_equalities", "checks_bounds", "unguarded", "size_read", "operators", "numbers")
    RUNNER_FIELD_NUMBER: _ClassVar[int]
    KEEPS_SHAPE_GUARDS_FIELD_NUMBER: _ClassVar[int]
    KEEPS_ASSERTS_FIELD_NUMBER: _ClassVar[int]
    CHECKS_CONSTANTS_FIELD_NUMBER: _ClassVar[int]
    CHECKS_EQUALITIES_FIELD_NUMBER: _ClassVar[int]
    CHECKS_BOUNDS_FIELD_NUMBER: _ClassVar[int]
    UNGUARDED_FIELD_NUMBER: _ClassVar[int]
    SIZE_READ_FIELD_NUMBER: _ClassVar[int]
    OPERATORS_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    runner: str
    keeps_shape_guards: bool
    keeps_asserts: bool
    checks_constants: bool
    checks_equalities: bool
    checks_bounds: bool
    unguarded: _containers.RepeatedScalarFieldContainer[str]
    size_read: int
    operators: _containers.RepeatedScalarFieldContainer[str]
    numbers: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, runner: _Optional[str] = ..., keeps_shape_guards: bool = ..., keeps_asserts: bool = ..., checks_constants: bool = ..., checks_equalities: bool = ..., checks_bounds: bool = ..., unguarded: _Optional[_Iterable[str]] = ..., size_read: _Optional[int] = ..., operators: _Optional[_Iterable[str]] = ..., numbers: _Optional[_Iterable[int]] = ...) -> None: ...

class Write(_message.Message):
    __slots__ = ("source",)
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    source: str
    def __init__(self, source: _Optional[str] = ...) -> None: ...

class Restart(_message.Message):
    __slots__ = ("reason",)
    REASON_FIELD_NUMBER: _ClassVar[int]
    reason: str
    def __init__(self, reason: _Optional[str] = ...) -> None: ...

class GraphBreak(_message.Message):
    __slots__ = ("reason", "error", "type", "call")
    REASON_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    reason: str
    error: int
    type: str
    call: UntracedCall
    def __init__(self, reason: _Optional[str] = ..., error: _Optional[int] = ..., type: _Optional[str] = ..., call: _Optional[_Union[UntracedCall, _Mapping]] = ...) -> None: ...

class UntracedCall(_message.Message):
    __slots__ = ("outer", "callee", "numbers", "otherwise_constant", "type")
    OUTER_FIELD_NUMBER: _ClassVar[int]
    CALLEE_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    OTHERWISE_CONSTANT_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    outer: str
    callee: str
    numbers: _containers.RepeatedScalarFieldContainer[int]
    otherwise_constant: bool
    type: str
    def __init__(self, outer: _Optional[str] = ..., callee: _Optional[str] = ..., numbers: _Optional[_Iterable[int]] = ..., otherwise_constant: bool = ..., type: _Optional[str] = ...) -> None: ...

class AutomaticDynamic(_message.Message):
    __slots__ = ("source", "before", "after")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    source: str
    before: str
    after: str
    def __init__(self, source: _Optional[str] = ..., before: _Optional[str] = ..., after: _Optional[str] = ...) -> None: ...

class GuardFailure(_message.Message):
    __slots__ = ("cached_compile", "reason", "values", "checks")
    CACHED_COMPILE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    cached_compile: int
    reason: str
    values: _containers.RepeatedCompositeFieldContainer[NamedValue]
    checks: _containers.RepeatedCompositeFieldContainer[FailedCheck]
    def __init__(self, cached_compile: _Optional[int] = ..., reason: _Optional[str] = ..., values: _Optional[_Iterable[_Union[NamedValue, _Mapping]]] = ..., checks: _Optional[_Iterable[_Union[FailedCheck, _Mapping]]] = ...) -> None: ...

class FailedCheck(_message.Message):
    __slots__ = ("text", "now", "stack", "added", "removed")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    NOW_FIELD_NUMBER: _ClassVar[int]
    STACK_FIELD_NUMBER: _ClassVar[int]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    text: str
    now: str
    stack: int
    added: _containers.RepeatedScalarFieldContainer[str]
    removed: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, text: _Optional[str] = ..., now: _Optional[str] = ..., stack: _Optional[int] = ..., added: _Optional[_Iterable[str]] = ..., removed: _Optional[_Iterable[str]] = ...) -> None: ...

class CompileEnd(_message.Message):
    __slots__ = ("outcome", "elapsed_ns", "error")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    ELAPSED_NS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    outcome: str
    elapsed_ns: int
    error: int
    def __init__(self, outcome: _Optional[str] = ..., elapsed_ns: _Optional[int] = ..., error: _Optional[int] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("chain", "symbol_values", "in_graph", "violations", "call")
    CHAIN_FIELD_NUMBER: _ClassVar[int]
    SYMBOL_VALUES_FIELD_NUMBER: _ClassVar[int]
    IN_GRAPH_FIELD_NUMBER: _ClassVar[int]
    VIOLATIONS_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    chain: _containers.RepeatedCompositeFieldContainer[Raised]
    symbol_values: _containers.RepeatedCompositeFieldContainer[NamedValue]
    in_graph: bool
    violations: _containers.RepeatedCompositeFieldContainer[Violation]
    call: UntracedCall
    def __init__(self, chain: _Optional[_Iterable[_Union[Raised, _Mapping]]] = ..., symbol_values: _Optional[_Iterable[_Union[NamedValue, _Mapping]]] = ..., in_graph: bool = ..., violations: _Optional[_Iterable[_Union[Violation, _Mapping]]] = ..., call: _Optional[_Union[UntracedCall, _Mapping]] = ...) -> None: ...

class Violation(_message.Message):
    __slots__ = ("kind", "source", "guard", "text")
    KIND_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    GUARD_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    kind: str
    source: str
    guard: int
    text: str
    def __init__(self, kind: _Optional[str] = ..., source: _Optional[str] = ..., guard: _Optional[int] = ..., text: _Optional[str] = ...) -> None: ...

class Raised(_message.Message):
    __slots__ = ("type", "message", "traceback", "frames")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    TRACEBACK_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    type: str
    message: str
    traceback: int
    frames: _containers.RepeatedCompositeFieldContainer[FrameValues]
    def __init__(self, type: _Optional[str] = ..., message: _Optional[str] = ..., traceback: _Optional[int] = ..., frames: _Optional[_Iterable[_Union[FrameValues, _Mapping]]] = ...) -> None: ...

class FrameValues(_message.Message):
    __slots__ = ("frame", "values")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    frame: int
    values: _containers.RepeatedCompositeFieldContainer[NamedValue]
    def __init__(self, frame: _Optional[int] = ..., values: _Optional[_Iterable[_Union[NamedValue, _Mapping]]] = ...) -> None: ...

class Kernel(_message.Message):
    __slots__ = ("name", "user_defined", "arguments")
    NAME_FIELD_NUMBER: _ClassVar[int]
    USER_DEFINED_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    user_defined: bool
    arguments: _containers.RepeatedCompositeFieldContainer[NamedValue]
    def __init__(self, name: _Optional[str] = ..., user_defined: bool = ..., arguments: _Optional[_Iterable[_Union[NamedValue, _Mapping]]] = ...) -> None: ...

class CudaGraph(_message.Message):
    __slots__ = ("piece", "backward", "key", "warn_limit", "listed")
    PIECE_FIELD_NUMBER: _ClassVar[int]
    BACKWARD_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    WARN_LIMIT_FIELD_NUMBER: _ClassVar[int]
    LISTED_FIELD_NUMBER: _ClassVar[int]
    piece: int
    backward: bool
    key: _containers.RepeatedScalarFieldContainer[int]
    warn_limit: int
    listed: bool
    def __init__(self, piece: _Optional[int] = ..., backward: bool = ..., key: _Optional[_Iterable[int]] = ..., warn_limit: _Optional[int] = ..., listed: bool = ...) -> None: ...

class UnboundSymbol(_message.Message):
    __slots__ = ("name", "function", "code", "held_in")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    HELD_IN_FIELD_NUMBER: _ClassVar[int]
    name: str
    function: str
    code: str
    held_in: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., function: _Optional[str] = ..., code: _Optional[str] = ..., held_in: _Optional[_Iterable[int]] = ...) -> None: ...

class Activity(_message.Message):
    __slots__ = ("step", "expression", "elapsed_ns")
    STEP_FIELD_NUMBER: _ClassVar[int]
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    ELAPSED_NS_FIELD_NUMBER: _ClassVar[int]
    step: str
    expression: int
    elapsed_ns: int
    def __init__(self, step: _Optional[str] = ..., expression: _Optional[int] = ..., elapsed_ns: _Optional[int] = ...) -> None: ...
