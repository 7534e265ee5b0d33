from shapediag_proto.v1 import report_pb2 as _report_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Annotations(_message.Message):
    __slots__ = ("files",)
    FILES_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[AnnotatedFile]
    def __init__(self, files: _Optional[_Iterable[_Union[AnnotatedFile, _Mapping]]] = ...) -> None: ...

class AnnotatedFile(_message.Message):
    __slots__ = ("path", "sha256", "library", "lines", "changed")
    PATH_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    LIBRARY_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    CHANGED_FIELD_NUMBER: _ClassVar[int]
    path: str
    sha256: str
    library: bool
    lines: _containers.RepeatedCompositeFieldContainer[AnnotatedLine]
    changed: bool
    def __init__(self, path: _Optional[str] = ..., sha256: _Optional[str] = ..., library: bool = ..., lines: _Optional[_Iterable[_Union[AnnotatedLine, _Mapping]]] = ..., changed: bool = ...) -> None: ...

class AnnotatedLine(_message.Message):
    __slots__ = ("line", "source", "function", "births", "guards", "inner_guards", "recompiles", "shapes")
    LINE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    BIRTHS_FIELD_NUMBER: _ClassVar[int]
    GUARDS_FIELD_NUMBER: _ClassVar[int]
    INNER_GUARDS_FIELD_NUMBER: _ClassVar[int]
    RECOMPILES_FIELD_NUMBER: _ClassVar[int]
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    line: int
    source: str
    function: str
    births: _containers.RepeatedCompositeFieldContainer[Birth]
    guards: _containers.RepeatedScalarFieldContainer[str]
    inner_guards: _containers.RepeatedScalarFieldContainer[str]
    recompiles: _containers.RepeatedCompositeFieldContainer[Recompile]
    shapes: _containers.RepeatedCompositeFieldContainer[AssignedShape]
    def __init__(self, line: _Optional[int] = ..., source: _Optional[str] = ..., function: _Optional[str] = ..., births: _Optional[_Iterable[_Union[Birth, _Mapping]]] = ..., guards: _Optional[_Iterable[str]] = ..., inner_guards: _Optional[_Iterable[str]] = ..., recompiles: _Optional[_Iterable[_Union[Recompile, _Mapping]]] = ..., shapes: _Optional[_Iterable[_Union[AssignedShape, _Mapping]]] = ...) -> None: ...

class Birth(_message.Message):
    __slots__ = ("compile", "symbol")
    COMPILE_FIELD_NUMBER: _ClassVar[int]
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    compile: str
    symbol: _report_pb2.SymbolSummary
    def __init__(self, compile: _Optional[str] = ..., symbol: _Optional[_Union[_report_pb2.SymbolSummary, _Mapping]] = ...) -> None: ...

class Recompile(_message.Message):
    __slots__ = ("compile", "cached", "reason")
    COMPILE_FIELD_NUMBER: _ClassVar[int]
    CACHED_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    compile: str
    cached: str
    reason: str
    def __init__(self, compile: _Optional[str] = ..., cached: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class AssignedShape(_message.Message):
    __slots__ = ("variable", "sizes", "input_sizes", "compiles", "basis")
    VARIABLE_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    INPUT_SIZES_FIELD_NUMBER: _ClassVar[int]
    COMPILES_FIELD_NUMBER: _ClassVar[int]
    BASIS_FIELD_NUMBER: _ClassVar[int]
    variable: str
    sizes: _containers.RepeatedScalarFieldContainer[str]
    input_sizes: _containers.RepeatedScalarFieldContainer[str]
    compiles: _containers.RepeatedScalarFieldContainer[str]
    basis: str
    def __init__(self, variable: _Optional[str] = ..., sizes: _Optional[_Iterable[str]] = ..., input_sizes: _Optional[_Iterable[str]] = ..., compiles: _Optional[_Iterable[str]] = ..., basis: _Optional[str] = ...) -> None: ...
