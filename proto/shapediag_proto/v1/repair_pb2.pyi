from shapediag_proto.v1 import job_pb2 as _job_pb2
from shapediag_proto.v1 import report_pb2 as _report_pb2
from shapediag_proto.v1 import trace_pb2 as _trace_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Repair(_message.Message):
    __slots__ = ("fixes", "remaining", "withheld", "tried", "before", "trials", "stopped", "notes", "working_directory", "screened", "handovers")
    FIXES_FIELD_NUMBER: _ClassVar[int]
    REMAINING_FIELD_NUMBER: _ClassVar[int]
    WITHHELD_FIELD_NUMBER: _ClassVar[int]
    TRIED_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    STOPPED_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    WORKING_DIRECTORY_FIELD_NUMBER: _ClassVar[int]
    SCREENED_FIELD_NUMBER: _ClassVar[int]
    HANDOVERS_FIELD_NUMBER: _ClassVar[int]
    fixes: _containers.RepeatedCompositeFieldContainer[Fix]
    remaining: _containers.RepeatedCompositeFieldContainer[_report_pb2.Finding]
    withheld: _containers.RepeatedCompositeFieldContainer[Fix]
    tried: _containers.RepeatedCompositeFieldContainer[Rejected]
    before: Tally
    trials: int
    stopped: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    working_directory: str
    screened: int
    handovers: _containers.RepeatedCompositeFieldContainer[Handover]
    def __init__(self, fixes: _Optional[_Iterable[_Union[Fix, _Mapping]]] = ..., remaining: _Optional[_Iterable[_Union[_report_pb2.Finding, _Mapping]]] = ..., withheld: _Optional[_Iterable[_Union[Fix, _Mapping]]] = ..., tried: _Optional[_Iterable[_Union[Rejected, _Mapping]]] = ..., before: _Optional[_Union[Tally, _Mapping]] = ..., trials: _Optional[int] = ..., stopped: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ..., working_directory: _Optional[str] = ..., screened: _Optional[int] = ..., handovers: _Optional[_Iterable[_Union[Handover, _Mapping]]] = ...) -> None: ...

class Handover(_message.Message):
    __slots__ = ("finding", "lines", "conditions")
    FINDING_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    finding: str
    lines: _containers.RepeatedCompositeFieldContainer[_report_pb2.Place]
    conditions: _containers.RepeatedCompositeFieldContainer[Condition]
    def __init__(self, finding: _Optional[str] = ..., lines: _Optional[_Iterable[_Union[_report_pb2.Place, _Mapping]]] = ..., conditions: _Optional[_Iterable[_Union[Condition, _Mapping]]] = ...) -> None: ...

class Condition(_message.Message):
    __slots__ = ("text", "holds", "fails")
    class HoldsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class FailsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    TEXT_FIELD_NUMBER: _ClassVar[int]
    HOLDS_FIELD_NUMBER: _ClassVar[int]
    FAILS_FIELD_NUMBER: _ClassVar[int]
    text: str
    holds: _containers.ScalarMap[str, int]
    fails: _containers.ScalarMap[str, int]
    def __init__(self, text: _Optional[str] = ..., holds: _Optional[_Mapping[str, int]] = ..., fails: _Optional[_Mapping[str, int]] = ...) -> None: ...

class Fix(_message.Message):
    __slots__ = ("finding", "safety", "diff", "steps", "verification", "upstream_diff", "files")
    FINDING_FIELD_NUMBER: _ClassVar[int]
    SAFETY_FIELD_NUMBER: _ClassVar[int]
    DIFF_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    VERIFICATION_FIELD_NUMBER: _ClassVar[int]
    UPSTREAM_DIFF_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    finding: str
    safety: str
    diff: str
    steps: _containers.RepeatedCompositeFieldContainer[FixStep]
    verification: Verification
    upstream_diff: str
    files: _containers.RepeatedCompositeFieldContainer[_job_pb2.FileChange]
    def __init__(self, finding: _Optional[str] = ..., safety: _Optional[str] = ..., diff: _Optional[str] = ..., steps: _Optional[_Iterable[_Union[FixStep, _Mapping]]] = ..., verification: _Optional[_Union[Verification, _Mapping]] = ..., upstream_diff: _Optional[str] = ..., files: _Optional[_Iterable[_Union[_job_pb2.FileChange, _Mapping]]] = ...) -> None: ...

class FixStep(_message.Message):
    __slots__ = ("finding", "title", "cause", "change")
    FINDING_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    CHANGE_FIELD_NUMBER: _ClassVar[int]
    finding: str
    title: str
    cause: _report_pb2.Place
    change: str
    def __init__(self, finding: _Optional[str] = ..., title: _Optional[str] = ..., cause: _Optional[_Union[_report_pb2.Place, _Mapping]] = ..., change: _Optional[str] = ...) -> None: ...

class Rejected(_message.Message):
    __slots__ = ("finding", "change", "verdict", "reason", "only_screened")
    FINDING_FIELD_NUMBER: _ClassVar[int]
    CHANGE_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ONLY_SCREENED_FIELD_NUMBER: _ClassVar[int]
    finding: str
    change: str
    verdict: str
    reason: str
    only_screened: bool
    def __init__(self, finding: _Optional[str] = ..., change: _Optional[str] = ..., verdict: _Optional[str] = ..., reason: _Optional[str] = ..., only_screened: bool = ...) -> None: ...

class Verification(_message.Message):
    __slots__ = ("verdict", "reason", "safety", "losses", "difference", "gain", "before", "after", "calls_agreed", "checked", "unchecked", "remaining", "working_directory", "calls_lost")
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    SAFETY_FIELD_NUMBER: _ClassVar[int]
    LOSSES_FIELD_NUMBER: _ClassVar[int]
    DIFFERENCE_FIELD_NUMBER: _ClassVar[int]
    GAIN_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    CALLS_AGREED_FIELD_NUMBER: _ClassVar[int]
    CHECKED_FIELD_NUMBER: _ClassVar[int]
    UNCHECKED_FIELD_NUMBER: _ClassVar[int]
    REMAINING_FIELD_NUMBER: _ClassVar[int]
    WORKING_DIRECTORY_FIELD_NUMBER: _ClassVar[int]
    CALLS_LOST_FIELD_NUMBER: _ClassVar[int]
    verdict: str
    reason: str
    safety: str
    losses: _containers.RepeatedScalarFieldContainer[str]
    difference: Difference
    gain: str
    before: Tally
    after: Tally
    calls_agreed: int
    checked: _containers.RepeatedScalarFieldContainer[str]
    unchecked: _containers.RepeatedScalarFieldContainer[str]
    remaining: _containers.RepeatedCompositeFieldContainer[_report_pb2.Finding]
    working_directory: str
    calls_lost: int
    def __init__(self, verdict: _Optional[str] = ..., reason: _Optional[str] = ..., safety: _Optional[str] = ..., losses: _Optional[_Iterable[str]] = ..., difference: _Optional[_Union[Difference, _Mapping]] = ..., gain: _Optional[str] = ..., before: _Optional[_Union[Tally, _Mapping]] = ..., after: _Optional[_Union[Tally, _Mapping]] = ..., calls_agreed: _Optional[int] = ..., checked: _Optional[_Iterable[str]] = ..., unchecked: _Optional[_Iterable[str]] = ..., remaining: _Optional[_Iterable[_Union[_report_pb2.Finding, _Mapping]]] = ..., working_directory: _Optional[str] = ..., calls_lost: _Optional[int] = ...) -> None: ...

class Difference(_message.Message):
    __slots__ = ("call", "detail", "place", "comparison", "unchanged_too")
    CALL_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    COMPARISON_FIELD_NUMBER: _ClassVar[int]
    UNCHANGED_TOO_FIELD_NUMBER: _ClassVar[int]
    call: str
    detail: str
    place: _report_pb2.Place
    comparison: str
    unchanged_too: bool
    def __init__(self, call: _Optional[str] = ..., detail: _Optional[str] = ..., place: _Optional[_Union[_report_pb2.Place, _Mapping]] = ..., comparison: _Optional[str] = ..., unchanged_too: bool = ...) -> None: ...

class Check(_message.Message):
    __slots__ = ("verdict", "reason", "findings", "calls_agreed", "checked", "unchecked", "failures", "sizes", "working_directory")
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    CALLS_AGREED_FIELD_NUMBER: _ClassVar[int]
    CHECKED_FIELD_NUMBER: _ClassVar[int]
    UNCHECKED_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    WORKING_DIRECTORY_FIELD_NUMBER: _ClassVar[int]
    verdict: str
    reason: str
    findings: _containers.RepeatedCompositeFieldContainer[_report_pb2.Finding]
    calls_agreed: int
    checked: _containers.RepeatedScalarFieldContainer[str]
    unchecked: _containers.RepeatedScalarFieldContainer[str]
    failures: _containers.RepeatedScalarFieldContainer[str]
    sizes: _containers.RepeatedCompositeFieldContainer[_trace_pb2.CheckedSize]
    working_directory: str
    def __init__(self, verdict: _Optional[str] = ..., reason: _Optional[str] = ..., findings: _Optional[_Iterable[_Union[_report_pb2.Finding, _Mapping]]] = ..., calls_agreed: _Optional[int] = ..., checked: _Optional[_Iterable[str]] = ..., unchecked: _Optional[_Iterable[str]] = ..., failures: _Optional[_Iterable[str]] = ..., sizes: _Optional[_Iterable[_Union[_trace_pb2.CheckedSize, _Mapping]]] = ..., working_directory: _Optional[str] = ...) -> None: ...

class Tally(_message.Message):
    __slots__ = ("outcome", "graphs", "graph_breaks", "exports")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    GRAPHS_FIELD_NUMBER: _ClassVar[int]
    GRAPH_BREAKS_FIELD_NUMBER: _ClassVar[int]
    EXPORTS_FIELD_NUMBER: _ClassVar[int]
    outcome: str
    graphs: int
    graph_breaks: int
    exports: int
    def __init__(self, outcome: _Optional[str] = ..., graphs: _Optional[int] = ..., graph_breaks: _Optional[int] = ..., exports: _Optional[int] = ...) -> None: ...
