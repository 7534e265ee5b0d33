from shapediag_proto.v1 import trace_pb2 as _trace_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Report(_message.Message):
    __slots__ = ("target", "outcome", "complete", "gaps", "compiles", "findings", "origin", "device", "assumptions", "versions", "working_directory", "processes", "rank_differences", "exports", "checked", "unchecked", "compared_results", "checked_sizes", "fix_command", "repro_command", "eager", "static")
    class VersionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TARGET_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    GAPS_FIELD_NUMBER: _ClassVar[int]
    COMPILES_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    ASSUMPTIONS_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    WORKING_DIRECTORY_FIELD_NUMBER: _ClassVar[int]
    PROCESSES_FIELD_NUMBER: _ClassVar[int]
    RANK_DIFFERENCES_FIELD_NUMBER: _ClassVar[int]
    EXPORTS_FIELD_NUMBER: _ClassVar[int]
    CHECKED_FIELD_NUMBER: _ClassVar[int]
    UNCHECKED_FIELD_NUMBER: _ClassVar[int]
    COMPARED_RESULTS_FIELD_NUMBER: _ClassVar[int]
    CHECKED_SIZES_FIELD_NUMBER: _ClassVar[int]
    FIX_COMMAND_FIELD_NUMBER: _ClassVar[int]
    REPRO_COMMAND_FIELD_NUMBER: _ClassVar[int]
    EAGER_FIELD_NUMBER: _ClassVar[int]
    STATIC_FIELD_NUMBER: _ClassVar[int]
    target: str
    outcome: str
    complete: bool
    gaps: _containers.RepeatedScalarFieldContainer[str]
    compiles: _containers.RepeatedCompositeFieldContainer[CompileSummary]
    findings: _containers.RepeatedCompositeFieldContainer[Finding]
    origin: str
    device: str
    assumptions: _containers.RepeatedScalarFieldContainer[str]
    versions: _containers.ScalarMap[str, str]
    working_directory: str
    processes: _containers.RepeatedCompositeFieldContainer[ProcessSummary]
    rank_differences: _containers.RepeatedCompositeFieldContainer[Step]
    exports: _containers.RepeatedCompositeFieldContainer[ExportSummary]
    checked: _containers.RepeatedScalarFieldContainer[str]
    unchecked: _containers.RepeatedScalarFieldContainer[str]
    compared_results: bool
    checked_sizes: _containers.RepeatedCompositeFieldContainer[_trace_pb2.CheckedSize]
    fix_command: str
    repro_command: str
    eager: str
    static: str
    def __init__(self, target: _Optional[str] = ..., outcome: _Optional[str] = ..., complete: bool = ..., gaps: _Optional[_Iterable[str]] = ..., compiles: _Optional[_Iterable[_Union[CompileSummary, _Mapping]]] = ..., findings: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., origin: _Optional[str] = ..., device: _Optional[str] = ..., assumptions: _Optional[_Iterable[str]] = ..., versions: _Optional[_Mapping[str, str]] = ..., working_directory: _Optional[str] = ..., processes: _Optional[_Iterable[_Union[ProcessSummary, _Mapping]]] = ..., rank_differences: _Optional[_Iterable[_Union[Step, _Mapping]]] = ..., exports: _Optional[_Iterable[_Union[ExportSummary, _Mapping]]] = ..., checked: _Optional[_Iterable[str]] = ..., unchecked: _Optional[_Iterable[str]] = ..., compared_results: bool = ..., checked_sizes: _Optional[_Iterable[_Union[_trace_pb2.CheckedSize, _Mapping]]] = ..., fix_command: _Optional[str] = ..., repro_command: _Optional[str] = ..., eager: _Optional[str] = ..., static: _Optional[str] = ...) -> None: ...

class ExportSummary(_message.Message):
    __slots__ = ("id", "function", "inputs", "conditions", "unchecked_in", "runs_at_one")
    ID_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    UNCHECKED_IN_FIELD_NUMBER: _ClassVar[int]
    RUNS_AT_ONE_FIELD_NUMBER: _ClassVar[int]
    id: str
    function: str
    inputs: _containers.RepeatedCompositeFieldContainer[AcceptedInput]
    conditions: _containers.RepeatedScalarFieldContainer[str]
    unchecked_in: str
    runs_at_one: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., function: _Optional[str] = ..., inputs: _Optional[_Iterable[_Union[AcceptedInput, _Mapping]]] = ..., conditions: _Optional[_Iterable[str]] = ..., unchecked_in: _Optional[str] = ..., runs_at_one: _Optional[_Iterable[str]] = ...) -> None: ...

class AcceptedInput(_message.Message):
    __slots__ = ("name", "sizes")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    name: str
    sizes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., sizes: _Optional[_Iterable[str]] = ...) -> None: ...

class ProcessSummary(_message.Message):
    __slots__ = ("name", "outcome", "complete")
    NAME_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    name: str
    outcome: str
    complete: bool
    def __init__(self, name: _Optional[str] = ..., outcome: _Optional[str] = ..., complete: bool = ...) -> None: ...

class Place(_message.Message):
    __slots__ = ("file", "line", "function", "source", "column", "end_column", "library", "source_changed")
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    END_COLUMN_FIELD_NUMBER: _ClassVar[int]
    LIBRARY_FIELD_NUMBER: _ClassVar[int]
    SOURCE_CHANGED_FIELD_NUMBER: _ClassVar[int]
    file: str
    line: int
    function: str
    source: str
    column: int
    end_column: int
    library: bool
    source_changed: bool
    def __init__(self, file: _Optional[str] = ..., line: _Optional[int] = ..., function: _Optional[str] = ..., source: _Optional[str] = ..., column: _Optional[int] = ..., end_column: _Optional[int] = ..., library: bool = ..., source_changed: bool = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ("place", "note")
    PLACE_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    place: Place
    note: str
    def __init__(self, place: _Optional[_Union[Place, _Mapping]] = ..., note: _Optional[str] = ...) -> None: ...

class Finding(_message.Message):
    __slots__ = ("kind", "severity", "title", "cause", "cause_note", "related", "notes", "help", "mechanism", "basis", "compiles", "seconds_lost", "id", "evidence", "suggestions", "witness", "assumptions")
    class WitnessEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    KIND_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    CAUSE_NOTE_FIELD_NUMBER: _ClassVar[int]
    RELATED_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    HELP_FIELD_NUMBER: _ClassVar[int]
    MECHANISM_FIELD_NUMBER: _ClassVar[int]
    BASIS_FIELD_NUMBER: _ClassVar[int]
    COMPILES_FIELD_NUMBER: _ClassVar[int]
    SECONDS_LOST_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    SUGGESTIONS_FIELD_NUMBER: _ClassVar[int]
    WITNESS_FIELD_NUMBER: _ClassVar[int]
    ASSUMPTIONS_FIELD_NUMBER: _ClassVar[int]
    kind: str
    severity: str
    title: str
    cause: Place
    cause_note: str
    related: _containers.RepeatedCompositeFieldContainer[Step]
    notes: _containers.RepeatedScalarFieldContainer[str]
    help: _containers.RepeatedScalarFieldContainer[str]
    mechanism: str
    basis: str
    compiles: _containers.RepeatedScalarFieldContainer[str]
    seconds_lost: float
    id: str
    evidence: _containers.RepeatedCompositeFieldContainer[Evidence]
    suggestions: _containers.RepeatedCompositeFieldContainer[Suggestion]
    witness: _containers.ScalarMap[str, int]
    assumptions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, kind: _Optional[str] = ..., severity: _Optional[str] = ..., title: _Optional[str] = ..., cause: _Optional[_Union[Place, _Mapping]] = ..., cause_note: _Optional[str] = ..., related: _Optional[_Iterable[_Union[Step, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ..., help: _Optional[_Iterable[str]] = ..., mechanism: _Optional[str] = ..., basis: _Optional[str] = ..., compiles: _Optional[_Iterable[str]] = ..., seconds_lost: _Optional[float] = ..., id: _Optional[str] = ..., evidence: _Optional[_Iterable[_Union[Evidence, _Mapping]]] = ..., suggestions: _Optional[_Iterable[_Union[Suggestion, _Mapping]]] = ..., witness: _Optional[_Mapping[str, int]] = ..., assumptions: _Optional[_Iterable[str]] = ...) -> None: ...

class Evidence(_message.Message):
    __slots__ = ("process", "event", "operator", "inference")
    PROCESS_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    INFERENCE_FIELD_NUMBER: _ClassVar[int]
    process: str
    event: int
    operator: int
    inference: str
    def __init__(self, process: _Optional[str] = ..., event: _Optional[int] = ..., operator: _Optional[int] = ..., inference: _Optional[str] = ...) -> None: ...

class Suggestion(_message.Message):
    __slots__ = ("text", "form", "when", "cost", "place", "declaration", "option", "setting", "example", "source", "declarations", "context")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    WHEN_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    DECLARATION_FIELD_NUMBER: _ClassVar[int]
    OPTION_FIELD_NUMBER: _ClassVar[int]
    SETTING_FIELD_NUMBER: _ClassVar[int]
    EXAMPLE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    DECLARATIONS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    text: str
    form: str
    when: str
    cost: str
    place: Place
    declaration: DeclarationChange
    option: OptionChange
    setting: SettingChange
    example: ExampleChange
    source: SourceChange
    declarations: DeclarationsChange
    context: ContextChange
    def __init__(self, text: _Optional[str] = ..., form: _Optional[str] = ..., when: _Optional[str] = ..., cost: _Optional[str] = ..., place: _Optional[_Union[Place, _Mapping]] = ..., declaration: _Optional[_Union[DeclarationChange, _Mapping]] = ..., option: _Optional[_Union[OptionChange, _Mapping]] = ..., setting: _Optional[_Union[SettingChange, _Mapping]] = ..., example: _Optional[_Union[ExampleChange, _Mapping]] = ..., source: _Optional[_Union[SourceChange, _Mapping]] = ..., declarations: _Optional[_Union[DeclarationsChange, _Mapping]] = ..., context: _Optional[_Union[ContextChange, _Mapping]] = ...) -> None: ...

class DeclarationsChange(_message.Message):
    __slots__ = ("each",)
    EACH_FIELD_NUMBER: _ClassVar[int]
    each: _containers.RepeatedCompositeFieldContainer[Suggestion]
    def __init__(self, each: _Optional[_Iterable[_Union[Suggestion, _Mapping]]] = ...) -> None: ...

class ContextChange(_message.Message):
    __slots__ = ("manager",)
    MANAGER_FIELD_NUMBER: _ClassVar[int]
    manager: str
    def __init__(self, manager: _Optional[str] = ...) -> None: ...

class DeclarationChange(_message.Message):
    __slots__ = ("how", "tensor", "dimension", "name", "min", "max", "multiple", "offset", "equals", "passed_as", "replaces", "shape_id")
    HOW_FIELD_NUMBER: _ClassVar[int]
    TENSOR_FIELD_NUMBER: _ClassVar[int]
    DIMENSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    MULTIPLE_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    EQUALS_FIELD_NUMBER: _ClassVar[int]
    PASSED_AS_FIELD_NUMBER: _ClassVar[int]
    REPLACES_FIELD_NUMBER: _ClassVar[int]
    SHAPE_ID_FIELD_NUMBER: _ClassVar[int]
    how: str
    tensor: str
    dimension: int
    name: str
    min: int
    max: int
    multiple: int
    offset: int
    equals: str
    passed_as: str
    replaces: bool
    shape_id: str
    def __init__(self, how: _Optional[str] = ..., tensor: _Optional[str] = ..., dimension: _Optional[int] = ..., name: _Optional[str] = ..., min: _Optional[int] = ..., max: _Optional[int] = ..., multiple: _Optional[int] = ..., offset: _Optional[int] = ..., equals: _Optional[str] = ..., passed_as: _Optional[str] = ..., replaces: bool = ..., shape_id: _Optional[str] = ...) -> None: ...

class OptionChange(_message.Message):
    __slots__ = ("function", "name", "value")
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    function: str
    name: str
    value: str
    def __init__(self, function: _Optional[str] = ..., name: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...

class SettingChange(_message.Message):
    __slots__ = ("name", "value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: str
    def __init__(self, name: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...

class ExampleChange(_message.Message):
    __slots__ = ("condition", "sizes", "declarations")
    class SizesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    DECLARATIONS_FIELD_NUMBER: _ClassVar[int]
    condition: str
    sizes: _containers.ScalarMap[str, int]
    declarations: _containers.RepeatedCompositeFieldContainer[Suggestion]
    def __init__(self, condition: _Optional[str] = ..., sizes: _Optional[_Mapping[str, int]] = ..., declarations: _Optional[_Iterable[_Union[Suggestion, _Mapping]]] = ...) -> None: ...

class SourceChange(_message.Message):
    __slots__ = ("idiom", "argument", "line", "column", "end_line", "end_column", "code")
    IDIOM_FIELD_NUMBER: _ClassVar[int]
    ARGUMENT_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    END_LINE_FIELD_NUMBER: _ClassVar[int]
    END_COLUMN_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    idiom: str
    argument: str
    line: int
    column: int
    end_line: int
    end_column: int
    code: str
    def __init__(self, idiom: _Optional[str] = ..., argument: _Optional[str] = ..., line: _Optional[int] = ..., column: _Optional[int] = ..., end_line: _Optional[int] = ..., end_column: _Optional[int] = ..., code: _Optional[str] = ...) -> None: ...

class CompileSummary(_message.Message):
    __slots__ = ("id", "function", "entry", "outcome", "definition", "caller", "seconds", "reason", "restarts", "symbols", "guards", "graph_breaks", "kernels")
    ID_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    DEFINITION_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    RESTARTS_FIELD_NUMBER: _ClassVar[int]
    SYMBOLS_FIELD_NUMBER: _ClassVar[int]
    GUARDS_FIELD_NUMBER: _ClassVar[int]
    GRAPH_BREAKS_FIELD_NUMBER: _ClassVar[int]
    KERNELS_FIELD_NUMBER: _ClassVar[int]
    id: str
    function: str
    entry: str
    outcome: str
    definition: Place
    caller: Place
    seconds: float
    reason: str
    restarts: int
    symbols: _containers.RepeatedCompositeFieldContainer[SymbolSummary]
    guards: _containers.RepeatedCompositeFieldContainer[GuardSummary]
    graph_breaks: _containers.RepeatedCompositeFieldContainer[Step]
    kernels: _containers.RepeatedCompositeFieldContainer[KernelSummary]
    def __init__(self, id: _Optional[str] = ..., function: _Optional[str] = ..., entry: _Optional[str] = ..., outcome: _Optional[str] = ..., definition: _Optional[_Union[Place, _Mapping]] = ..., caller: _Optional[_Union[Place, _Mapping]] = ..., seconds: _Optional[float] = ..., reason: _Optional[str] = ..., restarts: _Optional[int] = ..., symbols: _Optional[_Iterable[_Union[SymbolSummary, _Mapping]]] = ..., guards: _Optional[_Iterable[_Union[GuardSummary, _Mapping]]] = ..., graph_breaks: _Optional[_Iterable[_Union[Step, _Mapping]]] = ..., kernels: _Optional[_Iterable[_Union[KernelSummary, _Mapping]]] = ...) -> None: ...

class KernelSummary(_message.Message):
    __slots__ = ("name", "user_defined", "backward", "launches", "arguments", "lines")
    NAME_FIELD_NUMBER: _ClassVar[int]
    USER_DEFINED_FIELD_NUMBER: _ClassVar[int]
    BACKWARD_FIELD_NUMBER: _ClassVar[int]
    LAUNCHES_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    name: str
    user_defined: bool
    backward: bool
    launches: int
    arguments: _containers.RepeatedCompositeFieldContainer[KernelArgument]
    lines: _containers.RepeatedCompositeFieldContainer[Place]
    def __init__(self, name: _Optional[str] = ..., user_defined: bool = ..., backward: bool = ..., launches: _Optional[int] = ..., arguments: _Optional[_Iterable[_Union[KernelArgument, _Mapping]]] = ..., lines: _Optional[_Iterable[_Union[Place, _Mapping]]] = ...) -> None: ...

class KernelArgument(_message.Message):
    __slots__ = ("name", "value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: str
    def __init__(self, name: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...

class SymbolSummary(_message.Message):
    __slots__ = ("name", "symbol", "backed", "hint", "range", "became", "location", "shared_with")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    BACKED_FIELD_NUMBER: _ClassVar[int]
    HINT_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    BECAME_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    SHARED_WITH_FIELD_NUMBER: _ClassVar[int]
    name: str
    symbol: str
    backed: bool
    hint: str
    range: str
    became: str
    location: Place
    shared_with: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., symbol: _Optional[str] = ..., backed: bool = ..., hint: _Optional[str] = ..., range: _Optional[str] = ..., became: _Optional[str] = ..., location: _Optional[_Union[Place, _Mapping]] = ..., shared_with: _Optional[_Iterable[str]] = ...) -> None: ...

class GuardSummary(_message.Message):
    __slots__ = ("id", "text", "phase", "location", "kind", "origin", "torch_text", "births", "heuristic")
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    TORCH_TEXT_FIELD_NUMBER: _ClassVar[int]
    BIRTHS_FIELD_NUMBER: _ClassVar[int]
    HEURISTIC_FIELD_NUMBER: _ClassVar[int]
    id: str
    text: str
    phase: str
    location: Place
    kind: str
    origin: str
    torch_text: str
    births: _containers.RepeatedCompositeFieldContainer[Step]
    heuristic: str
    def __init__(self, id: _Optional[str] = ..., text: _Optional[str] = ..., phase: _Optional[str] = ..., location: _Optional[_Union[Place, _Mapping]] = ..., kind: _Optional[str] = ..., origin: _Optional[str] = ..., torch_text: _Optional[str] = ..., births: _Optional[_Iterable[_Union[Step, _Mapping]]] = ..., heuristic: _Optional[str] = ...) -> None: ...

class Provenance(_message.Message):
    __slots__ = ("subject", "histories", "simulated", "assumptions")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    HISTORIES_FIELD_NUMBER: _ClassVar[int]
    SIMULATED_FIELD_NUMBER: _ClassVar[int]
    ASSUMPTIONS_FIELD_NUMBER: _ClassVar[int]
    subject: str
    histories: _containers.RepeatedCompositeFieldContainer[History]
    simulated: str
    assumptions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, subject: _Optional[str] = ..., histories: _Optional[_Iterable[_Union[History, _Mapping]]] = ..., simulated: _Optional[str] = ..., assumptions: _Optional[_Iterable[str]] = ...) -> None: ...

class History(_message.Message):
    __slots__ = ("compile", "title", "steps", "omitted")
    COMPILE_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    OMITTED_FIELD_NUMBER: _ClassVar[int]
    compile: str
    title: str
    steps: _containers.RepeatedCompositeFieldContainer[Step]
    omitted: int
    def __init__(self, compile: _Optional[str] = ..., title: _Optional[str] = ..., steps: _Optional[_Iterable[_Union[Step, _Mapping]]] = ..., omitted: _Optional[int] = ...) -> None: ...
