"""Coverage-guided fuzzing of every reader, with atheris.

    python -m tests.fuzz READER [libFuzzer options, such as -max_total_time=300]
    python -m tests.fuzz          lists the readers

A reader may refuse its input with its own error. Anything else, a hang or runaway memory fails.
"""

import contextlib
import io
import json
import random
import sys
import tempfile
import zipfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["shapediag", "shapediag_server", "shapediag_proto"]):
    from shapediag._api.baseline import read_baseline
    from shapediag._buckets.buckets import buckets
    from shapediag._patch.patches import changes_of
    from shapediag._specs.covering import cover_spec, parse_call
    from shapediag._specs.targets import _parse_input
    from shapediag.render.coverage import buckets_text
    from shapediag.render.diff import diff_text
    from shapediag.render.terminal import report_text
    from shapediag_proto.arguments import parse_argument
    from shapediag_proto.diffs import unified
    from shapediag_proto.errors import Error
    from shapediag_proto.tracefile import Trace, TraceFormatError
    from shapediag_proto.v1 import job_pb2
    from shapediag_proto.v1 import trace_pb2 as pb
    from shapediag_proto.v1.sweep_pb2 import SweepRow
    from shapediag_server.analysis import Program, QueryError, diagnose, why
    from shapediag_server.analysis.findings.registry import RULES
    from shapediag_server.analysis.queries.diff import diff
    from shapediag_server.analysis.queries.explain import explain
    from shapediag_server.analysis.queries.profile import profile
    from shapediag_server.analysis.queries.sizes.summary import sizes
    from shapediag_server.analysis.queries.sizes.trial import try_sizes
    from shapediag_server.importers.saved import open_saved
    from shapediag_server.importers.tables import TableError, triage
    from shapediag_server.importers.torch_trace.logs import convert
    from shapediag_server.sweeps.expected import Expected
    from shapediag_server.symbolic import ParseError, parse, show, value_of
    from shapediag_server.torchtext.messages.pasted import UnreadableTextError

from google.protobuf.message import DecodeError

from tests import labels
from tests.runner import run_programs

_FIXTURE = Path(__file__).parent / "fixtures" / "format-1.sdtrace"
_KNOWN = Trace.open(_FIXTURE)
_SOURCE = b"import torch\n\ndef f(x):\n    n = len(x)\n\n    return x / n"
_PROJECT = tempfile.TemporaryDirectory()
Path(_PROJECT.name, "m.py").write_bytes(_SOURCE)
_SAVE = """\
import torch
from torch.export import Dim

class Model(torch.nn.Module):
    def forward(self, x, rest, n):
        return (x * n if x.shape[0] % 4 else x), rest["y"] + 1

args = torch.ones(6, 3), {{"y": torch.ones(8)}}, 5
shapes = {{0: Dim.DYNAMIC}}, {{"y": {{0: 2 * Dim("half", max=40)}}}}, Dim.DYNAMIC
for defer in (False, True):
    options = dict(dynamic_shapes=shapes, prefer_deferred_runtime_asserts_over_guards=defer)
    torch.export.save(torch.export.export(Model(), args, **options), {folder!r} + f"/{{defer}}.pt2")
"""


def findings(trace):
    # Apart from diagnose, which would turn a fault into a gap.
    return [each for rule in RULES.values() for each in rule(Program.of(trace))]


def analyse(trace):
    findings(trace)
    report_text(diagnose(trace), verbose=True)
    profile(Program.of(trace), 5, spans=True)
    sizes(Program.of(trace), 0.2)
    for subject in ("g1", "x", "u0", "model.py:6"):
        with contextlib.suppress(QueryError):
            why(trace, subject)


def trace_file(data):
    with contextlib.suppress(TraceFormatError):
        Trace.from_bytes(data)
    # Nearly every change breaks a checksum, so the records are also read without their frames.
    with contextlib.suppress(DecodeError):
        analyse(Trace(pb.Record.FromString(data)))


def mutate_record(data, max_size, seed):
    """Change fields and not bytes, so that the analysis meets records that parse and make no sense."""
    generator = random.Random(seed)
    try:
        record = pb.Record.FromString(data)
    except DecodeError:
        record = pb.Record()
    if not record.events or generator.random() < 0.1:
        return atheris.Mutate(data, max_size)
    for _ in range(generator.randint(1, 12)):
        _mutate(record, generator)
    return record.SerializeToString()[:max_size]


def _mutate(message, generator):
    fields = [pair for pair in message.ListFields() if not hasattr(pair[1], "items")]
    if not fields:
        return
    field, value = generator.choice(fields)
    if hasattr(value, "ListFields"):
        _mutate(value, generator) if generator.random() < 0.9 else message.ClearField(field.name)
    elif isinstance(value, (str, int)):
        texts = ["", "0", "Eq", "Mod", "Symbol", "Integer", "range", str(value)[::2], str(value) * 2]
        numbers = [0, 1, generator.randrange(200)]
        new = (
            not value
            if isinstance(value, bool)
            else generator.choice(texts if isinstance(value, str) else numbers)
        )
        setattr(message, field.name, new)
    elif (
        hasattr(item := value[index := generator.randrange(len(value))], "ListFields")
        and generator.random() < 0.9
    ):
        _mutate(item, generator)
    else:
        del value[index]


def log(data):
    if (record := convert(io.BytesIO(data), "log")) is not None:
        findings(Trace(record))
        report_text(diagnose(Trace(record)))


def saved_program(data):
    # Nearly every change to an archive breaks a checksum, so the data is also read as the JSON inside one.
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("model/models/model.json", data)
        archive.writestr("model/data/sample_inputs/model.pt", b"unread")
    for content in (data, packed.getvalue()):
        with tempfile.NamedTemporaryFile(suffix=".pt2") as file, contextlib.suppress(TraceFormatError):
            Path(file.name).write_bytes(content)
            trace = open_saved(Path(file.name))
            analyse(trace)
            with contextlib.suppress(QueryError):
                try_sizes(Program.of(trace), [parse_argument("x=50x3")], "", 0.2)


def mutate_json(data, max_size, seed):
    """Change values and not bytes, so that the reader meets documents that parse."""
    generator = random.Random(seed)
    try:
        slots = list(_slots(document := json.loads(data)))
    except (ValueError, RecursionError):
        slots = []
    if not slots or generator.random() < 0.1:
        return atheris.Mutate(data, max_size)
    for holder, key in generator.choices(slots, k=generator.randint(1, 3)):
        other, other_key = generator.choice(slots)
        choices = [
            None,
            0,
            -1,
            2**70,
            1.5,
            float("inf"),
            "",
            [],
            {},
            json.loads(json.dumps(other[other_key])),
        ]
        if isinstance(holder[key], str) and generator.random() < 0.7:
            text = holder[key].encode(errors="replace")
            choices = [atheris.Mutate(text, len(text) + 20).decode(errors="replace")]
        holder[key] = generator.choice(choices)
    return json.dumps(document).encode()[:max_size]


def _slots(value):
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])


def saved_seeds(folder):
    script = folder / "save.py"
    script.write_text(_SAVE.format(folder=str(folder)))
    run_programs(folder, [script], "--plain")
    for path in folder.glob("*.pt2"):
        yield path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read(f"{path.stem}/models/model.json"))
        for node in document["graph_module"]["graph"]["nodes"]:
            del node["metadata"]
        yield json.dumps(document).encode()


def guard_text(data):
    with contextlib.suppress(ParseError):
        expr = parse(data.decode(errors="replace"))
        assert len(show(expr)) <= 160
        value_of(expr, dict.fromkeys(expr.symbols, 3))


def error_text(data):
    with contextlib.suppress(UnreadableTextError):
        explain(data)


def table(data):
    with contextlib.suppress(TableError):
        triage(data)


def expected_file(data):
    (path := Path(_PROJECT.name, "timm_training.csv")).write_bytes(data)
    rows = [SweepRow(name="a", status="pass", graph_breaks=1), SweepRow(name="new", status="timeout")]
    with contextlib.suppress(Error):
        file = Expected(path, to_update=True, training=len(data) % 2 == 0)
        file.compare(rows)
        file.assumption(rows)
        file.update(rows)


def baseline(data):
    (path := Path(_PROJECT.name, "baseline.json")).write_bytes(data)
    with contextlib.suppress(Error, QueryError):
        diff_text(diff(read_baseline(path), Program.of(_KNOWN), 0.2), verbose=True)


def size_spec(data):
    text = data.decode(errors="replace")
    with contextlib.suppress(Error):
        _parse_input(text)
    with contextlib.suppress(Error):
        cover_spec("timm:resnet18", text.split()[1:], None, {"inputs": text.split()[:1]})
    with contextlib.suppress(Error):
        parse_call(text)
    with contextlib.suppress(Error, QueryError):
        try_sizes(Program.of(_KNOWN), [parse_argument(text)], "", 0.2)


def traffic(data):
    for column in (None, "length"):
        with contextlib.suppress(Error):
            found = buckets(data, 1 + len(data) % 5, column=column)
            assert sum(found.best.counts) == found.requests
            buckets_text(found)


def patch(data):
    with contextlib.suppress(Error):
        for each in changes_of(data, "patch", [Path(_PROJECT.name)]):
            unified(each, "m.py")


def seeds(reader, folder):
    if reader is saved_program:
        return list(saved_seeds(folder))
    if reader in (trace_file, log, error_text):
        programs = [label.path for label in labels.corpus()[::2] if "lidar" not in label.path.name]
        run_programs(folder, programs, env={"TORCH_TRACE": str(folder / "torch")})
    if reader is trace_file:
        return [Trace.open(path).record.SerializeToString() for path in [_FIXTURE, *folder.glob("*.sdtrace")]]
    if reader is log:
        logs = [path.read_bytes().splitlines(True) for path in (folder / "torch").iterdir()]
        wanted = (
            b"\tTrace",
            b"_GUARD",
            b"_MATCH",
            b"\t0/",
            b'{"str',
            b'{"d',
            b'{"create',
            b'{"g',
            b'{"sym',
            b'"recompile_r',
        )
        return [
            b"".join(line for line in lines if any(word in line for word in wanted))[:60_000]
            for lines in logs
        ]
    return {
        error_text: [path.read_bytes()[-4000:] for path in folder.glob("*.log")],
        guard_text: [
            b"2 <= L['x'].size()[0] <= 9",
            b"Eq(Mod(u0, 4), 0) | (max(a, 2)**3 // -b > math.sqrt(1.5))",
        ],
        table: [
            b"name,accuracy\nbert,pass\n\nvit,NameError: name 's0' is not defined\n",
            b"| model | result |\n|-|-|\n| a | PASS |\n",
        ],
        expected_file: [
            b"name,accuracy,graph_breaks\n\n\n\na,pass,5\n\n\n\nb,pass_due_to_skip,7\n",
            b'R\xe9sultats\r\ngraph_breaks;name;accuracy;note\r\n0;"a";fail_to_run;x\r\n',
            "name\taccuracy\tgraph_breaks\nb\tpass\t2.0".encode("utf-16"),
        ],
        baseline: [_FIXTURE.with_name("baseline-1.json").read_bytes()],
        size_spec: [
            b"x=4",
            b"x=4x3:float16",
            b"ring=6x4",
            b"ring=2..9x4",
            b"bx1..9:int64 b=2..8:2",
            b"b=1,n=2",
        ],
        traffic: [
            b"length,count\n17,3\n512,1\n",
            b"\xef\xbb\xbfbatch;length\r\n1;40\r\n",
            b"12\n40\n12\n",
            b'{"length": 17, "count": 3}\n{"length": 9}\n',
        ],
        patch: [
            unified(job_pb2.FileChange(before=_SOURCE, after=_SOURCE.replace(b"len", b"size")), "m.py"),
            unified(job_pb2.FileChange(before=_SOURCE), "m.py").decode().encode("utf-16"),
            b'diff --git a/m.py "b/\\303\\251.py"\nrename from m.py\nrename to x\n\n-- \n',
            b"diff --git a/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+x\n",
            b"--- o/m.py\t2024\n+++ n/m.py\t1970-01-01\n@@ -1 +0,0 @@\n-import torch\n",
        ],
    }[reader]


_OF_FILES = (trace_file, log, saved_program, baseline, error_text, table, expected_file, traffic, patch)
READERS = {each.__name__: each for each in (*_OF_FILES, guard_text, size_spec)}
MUTATORS = {trace_file: mutate_record, saved_program: mutate_json, baseline: mutate_json}

if __name__ == "__main__" and not sys.argv[1:]:
    print(*READERS)
elif __name__ == "__main__":
    reader = READERS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(seeds(reader, Path(scratch))):
            (corpus / str(number)).write_bytes(seed)
        options = ["-timeout=60", "-rss_limit_mb=1500", "-verbosity=0", "-print_final_stats=1", *sys.argv[2:]]
        mutator = {"custom_mutator": MUTATORS[reader]} if reader in MUTATORS else {}
        atheris.Setup([sys.argv[0], str(corpus), *options], reader, **mutator)
        atheris.Fuzz()
