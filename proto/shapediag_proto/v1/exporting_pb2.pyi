from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ModuleCalls(_message.Message):
    __slots__ = ("error", "model", "ordinal", "imports", "making", "forms", "training", "tables", "stopped_after", "is_large", "notes", "has_rnn", "fast_encoders", "is_ready_at_first")
    ERROR_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ORDINAL_FIELD_NUMBER: _ClassVar[int]
    IMPORTS_FIELD_NUMBER: _ClassVar[int]
    MAKING_FIELD_NUMBER: _ClassVar[int]
    FORMS_FIELD_NUMBER: _ClassVar[int]
    TRAINING_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    STOPPED_AFTER_FIELD_NUMBER: _ClassVar[int]
    IS_LARGE_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    HAS_RNN_FIELD_NUMBER: _ClassVar[int]
    FAST_ENCODERS_FIELD_NUMBER: _ClassVar[int]
    IS_READY_AT_FIRST_FIELD_NUMBER: _ClassVar[int]
    error: str
    model: str
    ordinal: int
    imports: _containers.RepeatedScalarFieldContainer[str]
    making: _containers.RepeatedScalarFieldContainer[str]
    forms: _containers.RepeatedCompositeFieldContainer[CallForm]
    training: _containers.RepeatedScalarFieldContainer[str]
    tables: _containers.RepeatedScalarFieldContainer[int]
    stopped_after: int
    is_large: bool
    notes: _containers.RepeatedScalarFieldContainer[str]
    has_rnn: bool
    fast_encoders: _containers.RepeatedScalarFieldContainer[str]
    is_ready_at_first: bool
    def __init__(self, error: _Optional[str] = ..., model: _Optional[str] = ..., ordinal: _Optional[int] = ..., imports: _Optional[_Iterable[str]] = ..., making: _Optional[_Iterable[str]] = ..., forms: _Optional[_Iterable[_Union[CallForm, _Mapping]]] = ..., training: _Optional[_Iterable[str]] = ..., tables: _Optional[_Iterable[int]] = ..., stopped_after: _Optional[int] = ..., is_large: bool = ..., notes: _Optional[_Iterable[str]] = ..., has_rnn: bool = ..., fast_encoders: _Optional[_Iterable[str]] = ..., is_ready_at_first: bool = ...) -> None: ...

class CallForm(_message.Message):
    __slots__ = ("module", "signature", "positional", "arguments", "defaults", "leaves", "calls", "needs_no_wrapper", "imports", "autocast", "is_ordered")
    class AutocastEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    MODULE_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    POSITIONAL_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    DEFAULTS_FIELD_NUMBER: _ClassVar[int]
    LEAVES_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    NEEDS_NO_WRAPPER_FIELD_NUMBER: _ClassVar[int]
    IMPORTS_FIELD_NUMBER: _ClassVar[int]
    AUTOCAST_FIELD_NUMBER: _ClassVar[int]
    IS_ORDERED_FIELD_NUMBER: _ClassVar[int]
    module: str
    signature: str
    positional: _containers.RepeatedScalarFieldContainer[str]
    arguments: str
    defaults: str
    leaves: _containers.RepeatedCompositeFieldContainer[FormLeaf]
    calls: _containers.RepeatedCompositeFieldContainer[FormCall]
    needs_no_wrapper: bool
    imports: _containers.RepeatedScalarFieldContainer[str]
    autocast: _containers.ScalarMap[str, str]
    is_ordered: bool
    def __init__(self, module: _Optional[str] = ..., signature: _Optional[str] = ..., positional: _Optional[_Iterable[str]] = ..., arguments: _Optional[str] = ..., defaults: _Optional[str] = ..., leaves: _Optional[_Iterable[_Union[FormLeaf, _Mapping]]] = ..., calls: _Optional[_Iterable[_Union[FormCall, _Mapping]]] = ..., needs_no_wrapper: bool = ..., imports: _Optional[_Iterable[str]] = ..., autocast: _Optional[_Mapping[str, str]] = ..., is_ordered: bool = ...) -> None: ...

class FormLeaf(_message.Message):
    __slots__ = ("name", "dtype", "device", "is_unread")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    IS_UNREAD_FIELD_NUMBER: _ClassVar[int]
    name: str
    dtype: str
    device: str
    is_unread: bool
    def __init__(self, name: _Optional[str] = ..., dtype: _Optional[str] = ..., device: _Optional[str] = ..., is_unread: bool = ...) -> None: ...

class FormCall(_message.Message):
    __slots__ = ("sizes", "floats")
    class SizesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: LeafSizes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[LeafSizes, _Mapping]] = ...) -> None: ...
    class FloatsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    SIZES_FIELD_NUMBER: _ClassVar[int]
    FLOATS_FIELD_NUMBER: _ClassVar[int]
    sizes: _containers.MessageMap[str, LeafSizes]
    floats: _containers.ScalarMap[str, float]
    def __init__(self, sizes: _Optional[_Mapping[str, LeafSizes]] = ..., floats: _Optional[_Mapping[str, float]] = ...) -> None: ...

class LeafSizes(_message.Message):
    __slots__ = ("sizes",)
    SIZES_FIELD_NUMBER: _ClassVar[int]
    sizes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, sizes: _Optional[_Iterable[int]] = ...) -> None: ...

class OtherCall(_message.Message):
    __slots__ = ("form", "call", "sizes", "data", "data_leaf")
    class SizesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: LeafSizes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[LeafSizes, _Mapping]] = ...) -> None: ...
    FORM_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    DATA_LEAF_FIELD_NUMBER: _ClassVar[int]
    form: int
    call: int
    sizes: _containers.MessageMap[str, LeafSizes]
    data: str
    data_leaf: str
    def __init__(self, form: _Optional[int] = ..., call: _Optional[int] = ..., sizes: _Optional[_Mapping[str, LeafSizes]] = ..., data: _Optional[str] = ..., data_leaf: _Optional[str] = ...) -> None: ...

class LinearSize(_message.Message):
    __slots__ = ("factors", "constant")
    class FactorsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    FACTORS_FIELD_NUMBER: _ClassVar[int]
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    factors: _containers.ScalarMap[str, int]
    constant: int
    def __init__(self, factors: _Optional[_Mapping[str, int]] = ..., constant: _Optional[int] = ...) -> None: ...

class NamedSizes(_message.Message):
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

class ExportRequest(_message.Message):
    __slots__ = ("script", "keys", "path", "call", "describe", "probe", "trace", "save", "compare", "save_inputs", "conditions")
    class Trace(_message.Message):
        __slots__ = ("trace", "sizes", "ranges", "examples")
        class RangesEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: LeafSizes
            def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[LeafSizes, _Mapping]] = ...) -> None: ...
        class ExamplesEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: LeafSizes
            def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[LeafSizes, _Mapping]] = ...) -> None: ...
        TRACE_FIELD_NUMBER: _ClassVar[int]
        SIZES_FIELD_NUMBER: _ClassVar[int]
        RANGES_FIELD_NUMBER: _ClassVar[int]
        EXAMPLES_FIELD_NUMBER: _ClassVar[int]
        trace: str
        sizes: _containers.RepeatedCompositeFieldContainer[LinearSize]
        ranges: _containers.MessageMap[str, LeafSizes]
        examples: _containers.MessageMap[str, LeafSizes]
        def __init__(self, trace: _Optional[str] = ..., sizes: _Optional[_Iterable[_Union[LinearSize, _Mapping]]] = ..., ranges: _Optional[_Mapping[str, LeafSizes]] = ..., examples: _Optional[_Mapping[str, LeafSizes]] = ...) -> None: ...
    class Conditions(_message.Message):
        __slots__ = ("texts", "points")
        TEXTS_FIELD_NUMBER: _ClassVar[int]
        POINTS_FIELD_NUMBER: _ClassVar[int]
        texts: _containers.RepeatedScalarFieldContainer[str]
        points: _containers.RepeatedCompositeFieldContainer[NamedSizes]
        def __init__(self, texts: _Optional[_Iterable[str]] = ..., points: _Optional[_Iterable[_Union[NamedSizes, _Mapping]]] = ...) -> None: ...
    SCRIPT_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    DESCRIBE_FIELD_NUMBER: _ClassVar[int]
    PROBE_FIELD_NUMBER: _ClassVar[int]
    TRACE_FIELD_NUMBER: _ClassVar[int]
    SAVE_FIELD_NUMBER: _ClassVar[int]
    COMPARE_FIELD_NUMBER: _ClassVar[int]
    SAVE_INPUTS_FIELD_NUMBER: _ClassVar[int]
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    script: str
    keys: _containers.RepeatedScalarFieldContainer[str]
    path: str
    call: OtherCall
    describe: bool
    probe: bool
    trace: ExportRequest.Trace
    save: bool
    compare: bool
    save_inputs: bool
    conditions: ExportRequest.Conditions
    def __init__(self, script: _Optional[str] = ..., keys: _Optional[_Iterable[str]] = ..., path: _Optional[str] = ..., call: _Optional[_Union[OtherCall, _Mapping]] = ..., describe: bool = ..., probe: bool = ..., trace: _Optional[_Union[ExportRequest.Trace, _Mapping]] = ..., save: bool = ..., compare: bool = ..., save_inputs: bool = ..., conditions: _Optional[_Union[ExportRequest.Conditions, _Mapping]] = ...) -> None: ...

class ExportReply(_message.Message):
    __slots__ = ("status", "detail", "seconds", "is_broken", "described", "failed_conditions", "conditions", "witnesses", "pinned", "operator_modules", "own_operators", "is_unsavable")
    class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        PASSED: _ClassVar[ExportReply.Status]
        REFUSED: _ClassVar[ExportReply.Status]
        RAISED: _ClassVar[ExportReply.Status]
        DIFFERS: _ClassVar[ExportReply.Status]
        UNTRIED: _ClassVar[ExportReply.Status]
        UNSERVED: _ClassVar[ExportReply.Status]
    PASSED: ExportReply.Status
    REFUSED: ExportReply.Status
    RAISED: ExportReply.Status
    DIFFERS: ExportReply.Status
    UNTRIED: ExportReply.Status
    UNSERVED: ExportReply.Status
    STATUS_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    IS_BROKEN_FIELD_NUMBER: _ClassVar[int]
    DESCRIBED_FIELD_NUMBER: _ClassVar[int]
    FAILED_CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    WITNESSES_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_MODULES_FIELD_NUMBER: _ClassVar[int]
    OWN_OPERATORS_FIELD_NUMBER: _ClassVar[int]
    IS_UNSAVABLE_FIELD_NUMBER: _ClassVar[int]
    status: ExportReply.Status
    detail: str
    seconds: float
    is_broken: bool
    described: ModuleCalls
    failed_conditions: _containers.RepeatedScalarFieldContainer[str]
    conditions: _containers.RepeatedScalarFieldContainer[str]
    witnesses: _containers.RepeatedCompositeFieldContainer[NamedSizes]
    pinned: _containers.RepeatedScalarFieldContainer[str]
    operator_modules: _containers.RepeatedScalarFieldContainer[str]
    own_operators: _containers.RepeatedScalarFieldContainer[str]
    is_unsavable: bool
    def __init__(self, status: _Optional[_Union[ExportReply.Status, str]] = ..., detail: _Optional[str] = ..., seconds: _Optional[float] = ..., is_broken: bool = ..., described: _Optional[_Union[ModuleCalls, _Mapping]] = ..., failed_conditions: _Optional[_Iterable[str]] = ..., conditions: _Optional[_Iterable[str]] = ..., witnesses: _Optional[_Iterable[_Union[NamedSizes, _Mapping]]] = ..., pinned: _Optional[_Iterable[str]] = ..., operator_modules: _Optional[_Iterable[str]] = ..., own_operators: _Optional[_Iterable[str]] = ..., is_unsavable: bool = ...) -> None: ...
