from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class FlatCall(_message.Message):
    __slots__ = ("nodes", "lines", "settings", "error", "options")
    class Line(_message.Message):
        __slots__ = ("file", "line")
        FILE_FIELD_NUMBER: _ClassVar[int]
        LINE_FIELD_NUMBER: _ClassVar[int]
        file: str
        line: int
        def __init__(self, file: _Optional[str] = ..., line: _Optional[int] = ...) -> None: ...
    class OptionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NODES_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[FlatNode]
    lines: _containers.RepeatedCompositeFieldContainer[FlatCall.Line]
    settings: _containers.RepeatedScalarFieldContainer[str]
    error: str
    options: _containers.ScalarMap[str, str]
    def __init__(self, nodes: _Optional[_Iterable[_Union[FlatNode, _Mapping]]] = ..., lines: _Optional[_Iterable[_Union[FlatCall.Line, _Mapping]]] = ..., settings: _Optional[_Iterable[str]] = ..., error: _Optional[str] = ..., options: _Optional[_Mapping[str, str]] = ...) -> None: ...

class FlatNode(_message.Message):
    __slots__ = ("role", "code", "before", "lines", "sizes", "dtype", "fillings", "part_of", "outcome", "leaf", "requires_grad", "is_parameter")
    class Role(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        TENSOR: _ClassVar[FlatNode.Role]
        INPUT: _ClassVar[FlatNode.Role]
        WEIGHT: _ClassVar[FlatNode.Role]
        MODULE: _ClassVar[FlatNode.Role]
        SIZE: _ClassVar[FlatNode.Role]
        NUMBER: _ClassVar[FlatNode.Role]
        GROUP: _ClassVar[FlatNode.Role]
        TEST: _ClassVar[FlatNode.Role]
        LOOP: _ClassVar[FlatNode.Role]
        EFFECT: _ClassVar[FlatNode.Role]
    TENSOR: FlatNode.Role
    INPUT: FlatNode.Role
    WEIGHT: FlatNode.Role
    MODULE: FlatNode.Role
    SIZE: FlatNode.Role
    NUMBER: FlatNode.Role
    GROUP: FlatNode.Role
    TEST: FlatNode.Role
    LOOP: FlatNode.Role
    EFFECT: FlatNode.Role
    ROLE_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    FILLINGS_FIELD_NUMBER: _ClassVar[int]
    PART_OF_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    LEAF_FIELD_NUMBER: _ClassVar[int]
    REQUIRES_GRAD_FIELD_NUMBER: _ClassVar[int]
    IS_PARAMETER_FIELD_NUMBER: _ClassVar[int]
    role: FlatNode.Role
    code: str
    before: str
    lines: _containers.RepeatedScalarFieldContainer[int]
    sizes: _containers.RepeatedCompositeFieldContainer[FlatSize]
    dtype: str
    fillings: _containers.RepeatedScalarFieldContainer[str]
    part_of: int
    outcome: bool
    leaf: str
    requires_grad: bool
    is_parameter: bool
    def __init__(self, role: _Optional[_Union[FlatNode.Role, str]] = ..., code: _Optional[str] = ..., before: _Optional[str] = ..., lines: _Optional[_Iterable[int]] = ..., sizes: _Optional[_Iterable[_Union[FlatSize, _Mapping]]] = ..., dtype: _Optional[str] = ..., fillings: _Optional[_Iterable[str]] = ..., part_of: _Optional[int] = ..., outcome: bool = ..., leaf: _Optional[str] = ..., requires_grad: bool = ..., is_parameter: bool = ...) -> None: ...

class FlatSize(_message.Message):
    __slots__ = ("expression", "values", "mark")
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    MARK_FIELD_NUMBER: _ClassVar[int]
    expression: str
    values: _containers.RepeatedScalarFieldContainer[int]
    mark: str
    def __init__(self, expression: _Optional[str] = ..., values: _Optional[_Iterable[int]] = ..., mark: _Optional[str] = ...) -> None: ...

class ScriptOrder(_message.Message):
    __slots__ = ("text", "way", "trace", "seconds", "as_target", "libraries", "words")
    class Way(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        RECORDED: _ClassVar[ScriptOrder.Way]
        EAGER: _ClassVar[ScriptOrder.Way]
        VALUES: _ClassVar[ScriptOrder.Way]
        PLAIN: _ClassVar[ScriptOrder.Way]
    RECORDED: ScriptOrder.Way
    EAGER: ScriptOrder.Way
    VALUES: ScriptOrder.Way
    PLAIN: ScriptOrder.Way
    TEXT_FIELD_NUMBER: _ClassVar[int]
    WAY_FIELD_NUMBER: _ClassVar[int]
    TRACE_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    AS_TARGET_FIELD_NUMBER: _ClassVar[int]
    LIBRARIES_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    text: str
    way: ScriptOrder.Way
    trace: str
    seconds: float
    as_target: bool
    libraries: _containers.RepeatedScalarFieldContainer[str]
    words: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, text: _Optional[str] = ..., way: _Optional[_Union[ScriptOrder.Way, str]] = ..., trace: _Optional[str] = ..., seconds: _Optional[float] = ..., as_target: bool = ..., libraries: _Optional[_Iterable[str]] = ..., words: _Optional[_Iterable[str]] = ...) -> None: ...

class ScriptOutcome(_message.Message):
    __slots__ = ("status", "type", "function", "traceback", "message", "compiles", "values", "versions", "words")
    class ValuesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: str
        def __init__(self, key: _Optional[int] = ..., value: _Optional[str] = ...) -> None: ...
    class VersionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    STATUS_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    TRACEBACK_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    COMPILES_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    status: str
    type: str
    function: str
    traceback: str
    message: str
    compiles: int
    values: _containers.ScalarMap[int, str]
    versions: _containers.ScalarMap[str, str]
    words: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, status: _Optional[str] = ..., type: _Optional[str] = ..., function: _Optional[str] = ..., traceback: _Optional[str] = ..., message: _Optional[str] = ..., compiles: _Optional[int] = ..., values: _Optional[_Mapping[int, str]] = ..., versions: _Optional[_Mapping[str, str]] = ..., words: _Optional[_Iterable[str]] = ...) -> None: ...
