from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class JobSpec(_message.Message):
    __slots__ = ("label", "script", "module", "attribute", "zoo", "args", "args_digest", "model", "timeout_seconds", "memory_limit_bytes", "python", "simulate", "working_directory", "import_paths", "files", "no_eager", "keep_going", "allow_network", "unconfined", "fix", "verify", "cover", "check", "export", "repro")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    SCRIPT_FIELD_NUMBER: _ClassVar[int]
    MODULE_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTE_FIELD_NUMBER: _ClassVar[int]
    ZOO_FIELD_NUMBER: _ClassVar[int]
    ARGS_FIELD_NUMBER: _ClassVar[int]
    ARGS_DIGEST_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_LIMIT_BYTES_FIELD_NUMBER: _ClassVar[int]
    PYTHON_FIELD_NUMBER: _ClassVar[int]
    SIMULATE_FIELD_NUMBER: _ClassVar[int]
    WORKING_DIRECTORY_FIELD_NUMBER: _ClassVar[int]
    IMPORT_PATHS_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    NO_EAGER_FIELD_NUMBER: _ClassVar[int]
    KEEP_GOING_FIELD_NUMBER: _ClassVar[int]
    ALLOW_NETWORK_FIELD_NUMBER: _ClassVar[int]
    UNCONFINED_FIELD_NUMBER: _ClassVar[int]
    FIX_FIELD_NUMBER: _ClassVar[int]
    VERIFY_FIELD_NUMBER: _ClassVar[int]
    COVER_FIELD_NUMBER: _ClassVar[int]
    CHECK_FIELD_NUMBER: _ClassVar[int]
    EXPORT_FIELD_NUMBER: _ClassVar[int]
    REPRO_FIELD_NUMBER: _ClassVar[int]
    label: str
    script: str
    module: str
    attribute: Attribute
    zoo: ZooModel
    args: _containers.RepeatedScalarFieldContainer[str]
    args_digest: int
    model: ModelOptions
    timeout_seconds: float
    memory_limit_bytes: int
    python: str
    simulate: str
    working_directory: str
    import_paths: _containers.RepeatedScalarFieldContainer[str]
    files: _containers.RepeatedCompositeFieldContainer[BundleFile]
    no_eager: bool
    keep_going: bool
    allow_network: bool
    unconfined: bool
    fix: FixTask
    verify: VerifyTask
    cover: CoverTask
    check: CheckTask
    export: ExportTask
    repro: ReproTask
    def __init__(self, label: _Optional[str] = ..., script: _Optional[str] = ..., module: _Optional[str] = ..., attribute: _Optional[_Union[Attribute, _Mapping]] = ..., zoo: _Optional[_Union[ZooModel, _Mapping]] = ..., args: _Optional[_Iterable[str]] = ..., args_digest: _Optional[int] = ..., model: _Optional[_Union[ModelOptions, _Mapping]] = ..., timeout_seconds: _Optional[float] = ..., memory_limit_bytes: _Optional[int] = ..., python: _Optional[str] = ..., simulate: _Optional[str] = ..., working_directory: _Optional[str] = ..., import_paths: _Optional[_Iterable[str]] = ..., files: _Optional[_Iterable[_Union[BundleFile, _Mapping]]] = ..., no_eager: bool = ..., keep_going: bool = ..., allow_network: bool = ..., unconfined: bool = ..., fix: _Optional[_Union[FixTask, _Mapping]] = ..., verify: _Optional[_Union[VerifyTask, _Mapping]] = ..., cover: _Optional[_Union[CoverTask, _Mapping]] = ..., check: _Optional[_Union[CheckTask, _Mapping]] = ..., export: _Optional[_Union[ExportTask, _Mapping]] = ..., repro: _Optional[_Union[ReproTask, _Mapping]] = ...) -> None: ...

class FixTask(_message.Message):
    __slots__ = ("unsafe", "max_trials", "general_only")
    UNSAFE_FIELD_NUMBER: _ClassVar[int]
    MAX_TRIALS_FIELD_NUMBER: _ClassVar[int]
    GENERAL_ONLY_FIELD_NUMBER: _ClassVar[int]
    unsafe: bool
    max_trials: int
    general_only: bool
    def __init__(self, unsafe: bool = ..., max_trials: _Optional[int] = ..., general_only: bool = ...) -> None: ...

class VerifyTask(_message.Message):
    __slots__ = ("files",)
    FILES_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[FileChange]
    def __init__(self, files: _Optional[_Iterable[_Union[FileChange, _Mapping]]] = ...) -> None: ...

class CheckTask(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ReproTask(_message.Message):
    __slots__ = ("finding",)
    FINDING_FIELD_NUMBER: _ClassVar[int]
    finding: str
    def __init__(self, finding: _Optional[str] = ...) -> None: ...

class ExportTask(_message.Message):
    __slots__ = ("output", "module", "ranges", "static")
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    MODULE_FIELD_NUMBER: _ClassVar[int]
    RANGES_FIELD_NUMBER: _ClassVar[int]
    STATIC_FIELD_NUMBER: _ClassVar[int]
    output: str
    module: str
    ranges: _containers.RepeatedCompositeFieldContainer[Parameter]
    static: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, output: _Optional[str] = ..., module: _Optional[str] = ..., ranges: _Optional[_Iterable[_Union[Parameter, _Mapping]]] = ..., static: _Optional[_Iterable[str]] = ...) -> None: ...

class CoverTask(_message.Message):
    __slots__ = ("parameters", "only_check", "calls")
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    ONLY_CHECK_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    parameters: _containers.RepeatedCompositeFieldContainer[Parameter]
    only_check: bool
    calls: _containers.RepeatedCompositeFieldContainer[Request]
    def __init__(self, parameters: _Optional[_Iterable[_Union[Parameter, _Mapping]]] = ..., only_check: bool = ..., calls: _Optional[_Iterable[_Union[Request, _Mapping]]] = ...) -> None: ...

class Parameter(_message.Message):
    __slots__ = ("name", "low", "high", "step", "choices")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    name: str
    low: int
    high: int
    step: int
    choices: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., low: _Optional[int] = ..., high: _Optional[int] = ..., step: _Optional[int] = ..., choices: _Optional[_Iterable[int]] = ...) -> None: ...

class Request(_message.Message):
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

class FileChange(_message.Message):
    __slots__ = ("path", "before", "after")
    PATH_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    path: str
    before: bytes
    after: bytes
    def __init__(self, path: _Optional[str] = ..., before: _Optional[bytes] = ..., after: _Optional[bytes] = ...) -> None: ...

class Attribute(_message.Message):
    __slots__ = ("file", "module", "name")
    FILE_FIELD_NUMBER: _ClassVar[int]
    MODULE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    file: str
    module: str
    name: str
    def __init__(self, file: _Optional[str] = ..., module: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class ZooModel(_message.Message):
    __slots__ = ("zoo", "name", "is_folder")
    ZOO_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    IS_FOLDER_FIELD_NUMBER: _ClassVar[int]
    zoo: str
    name: str
    is_folder: bool
    def __init__(self, zoo: _Optional[str] = ..., name: _Optional[str] = ..., is_folder: bool = ...) -> None: ...

class ModelOptions(_message.Message):
    __slots__ = ("inputs", "dynamic", "backend", "device", "training", "export")
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    DYNAMIC_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    TRAINING_FIELD_NUMBER: _ClassVar[int]
    EXPORT_FIELD_NUMBER: _ClassVar[int]
    inputs: _containers.RepeatedCompositeFieldContainer[InputSpec]
    dynamic: _containers.RepeatedScalarFieldContainer[int]
    backend: str
    device: str
    training: bool
    export: bool
    def __init__(self, inputs: _Optional[_Iterable[_Union[InputSpec, _Mapping]]] = ..., dynamic: _Optional[_Iterable[int]] = ..., backend: _Optional[str] = ..., device: _Optional[str] = ..., training: bool = ..., export: bool = ...) -> None: ...

class InputSpec(_message.Message):
    __slots__ = ("name", "sizes", "dtype", "parameters")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    name: str
    sizes: _containers.RepeatedScalarFieldContainer[int]
    dtype: str
    parameters: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., sizes: _Optional[_Iterable[int]] = ..., dtype: _Optional[str] = ..., parameters: _Optional[_Iterable[str]] = ...) -> None: ...

class BundleFile(_message.Message):
    __slots__ = ("path", "content")
    PATH_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    path: str
    content: bytes
    def __init__(self, path: _Optional[str] = ..., content: _Optional[bytes] = ...) -> None: ...
