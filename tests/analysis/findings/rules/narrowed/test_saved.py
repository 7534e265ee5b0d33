"""What a .pt2 file accepts, with no trace and no source."""

import collections
import dataclasses
import json
import zipfile

import pytest
import torch
from torch.export import Dim

import shapediag
from tests.analysis.findings.rules.narrowed.calling import outcome
from tests.harness import assert_refused, run_cli

Pair = collections.namedtuple("Pair", "left right")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="tests.Pair")


@dataclasses.dataclass
class Batch:
    tokens: torch.Tensor


torch.export.register_dataclass(Batch, serialized_type_name="tests.Batch")


class Grid(torch.nn.Module):
    def __init__(self, convert=int):
        super().__init__()
        self.convert = convert

    def forward(self, x):
        y = x[::16]
        return y + torch.arange(self.convert(y.shape[0]))


class Nested(torch.nn.Module):
    def forward(self, pair, batch, steps, *rest, extra):
        sizes = pair.right.shape[0], batch.tokens.shape[0], rest[0].shape[0], extra["a"][0].shape[0]
        return pair.left * steps * sum(size if size % 3 == 0 else 0 for size in sizes)


def saved(path, model, *args, **options):
    torch.export.save(torch.export.export(model, args, **options), path)
    return path


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    return saved(
        tmp_path_factory.mktemp("saved") / "narrow.pt2",
        Grid(),
        torch.ones(64),
        dynamic_shapes=({0: Dim.DYNAMIC},),
    )


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            if (data := change(name, old.read(name))) is not None:
                new.writestr(name, data)
    return target


def test_sizes_and_try(narrow):
    (dimension,) = json.loads(run_cli("sizes", narrow, "--format", "json").stdout)["compiles"][0][
        "dimensions"
    ]
    program, result = torch.export.load(narrow).module(), shapediag.load(narrow)

    assert (dimension["name"], dimension["min"], dimension["max"]) == ("x.shape[0]", 49, 64)
    for size in (1, 48, 49, 64, 65):
        expected = {"runs": "accepted", "refused": "rejected"}[outcome(program, torch.ones(size))]
        assert result.try_sizes(x=(size,)).verdict == expected


def test_it_is_never_called_clean(narrow):
    assert "not checked: a saved program" in str(shapediag.load(narrow))
    assert not shapediag.load(narrow).clean


def test_diff(narrow, tmp_path):
    wide = saved(
        tmp_path / "wide.pt2", Grid(torch.sym_int), torch.ones(64), dynamic_shapes=({0: Dim.DYNAMIC},)
    )

    narrowing, widening = run_cli("diff", wide, narrow), run_cli("diff", narrow, wide)

    assert (narrowing.returncode, widening.returncode) == (1, 0)
    assert "now needs x.shape[0] >= 49" in narrowing.stdout


def test_inputs_inside_containers_have_their_names(tmp_path):
    args = Pair(torch.ones(4), torch.ones(6)), Batch(torch.ones(9)), 2, torch.ones(12)
    kwargs, shapes = {"extra": {"a": [torch.ones(15)]}}, torch.export.ShapesCollection()
    for tensor in (args[0].right, args[1].tokens, args[3], kwargs["extra"]["a"][0]):
        shapes[tensor] = {0: Dim.DYNAMIC}

    result = shapediag.load(
        saved(tmp_path / "nested.pt2", Nested(), *args, kwargs=kwargs, dynamic_shapes=shapes)
    )

    assert {each.input: each.step for each in result.sizes().compiles[0].dimensions} == {
        "pair.left": 1, "pair.right": 3, "batch.tokens": 3, "steps": 1, "rest_0": 3, "extra['a'][0]": 3,
    }  # fmt: skip


@pytest.mark.parametrize("least", [None, 2])
@pytest.mark.parametrize("has_root", [False, True])
def test_a_derived_size_is_checked_against_its_declaration(tmp_path, least, has_root):
    class Both(torch.nn.Module):
        def forward(self, x, y):
            return x + 1, y + 1

    rows = Dim("rows", min=least, max=30)
    shapes = {0: rows if has_root else Dim.DYNAMIC}, {0: 3 * rows + 1}
    with shapediag.record(tmp_path / "trace.sdtrace") as recording:
        path = saved(tmp_path / "derived.pt2", Both(), torch.ones(6), torch.ones(19), dynamic_shapes=shapes)

    real = outcome(torch.export.load(path).module(), torch.ones(1), torch.ones(4))

    assert real == ("refused" if least else "runs")
    for source in (recording, shapediag.load(path)):
        trial = source.try_sizes(x=(1,), y=(4,))
        assert (trial.verdict, trial.unchecked) == (("rejected", False) if least else ("unknown", True))


@pytest.mark.parametrize("strict", [False, True])
def test_deferred_asserts_lose_a_bound_on_a_derived_size(tmp_path, strict):
    class Step(torch.nn.Module):
        def forward(self, x):
            return x * 2 if x.shape[0] > 12 else x

    options = {"prefer_deferred_runtime_asserts_over_guards": True, "strict": strict}
    with shapediag.record(tmp_path / "trace.sdtrace") as recording:
        shapes = ({0: 2 * Dim("half", max=20)},)
        path = saved(tmp_path / "step.pt2", Step(), torch.ones(12), dynamic_shapes=shapes, **options)
    program, (finding,) = torch.export.load(path).module(), recording.findings
    size = finding.witness["x.shape[0]"]

    assert (finding.kind, finding.mechanism) == ("unenforced_guard", "derived_dim")
    assert not torch.equal(program(torch.ones(size)), Step()(torch.ones(size)))
    assert outcome(program, torch.ones(42)) == "refused"
    for source in (recording, shapediag.load(path)):
        assert source.try_sizes(x=(size,)).unchecked
        assert source.try_sizes(x=(42,)).verdict == "rejected"


def test_a_deferred_guard_that_goes_through_floats_is_unenforced(tmp_path):
    class Step(torch.nn.Module):
        def forward(self, x):
            return x * 2 if torch.sym_int(x.shape[0] * 0.3) % 2 else x

    options = {
        "dynamic_shapes": ({0: Dim("n", max=40)},),
        "prefer_deferred_runtime_asserts_over_guards": True,
    }
    with shapediag.record(tmp_path / "trace") as recording:
        program = torch.export.export(Step(), (torch.ones(10),), **options).module()

    (finding,) = recording.findings
    size = finding.witness["x.shape[0]"]
    assert (finding.kind, finding.mechanism) == ("unenforced_guard", "float_assert")
    assert not torch.equal(program(torch.ones(size)), Step()(torch.ones(size)))
    assert recording.try_sizes(x=(size,)).unchecked


def test_nothing_but_the_json_is_read(narrow, tmp_path):
    marker = tmp_path / "ran"
    command = f"__import__('pathlib').Path({str(marker)!r}).touch()"

    def hostile(name, data):
        if name.endswith("models/model.json"):
            return json.dumps({**json.loads(data), "guards_code": [command]})
        return b"cbuiltins\neval\n(V" + command.encode() + b"\ntR."

    result = shapediag.load(rewritten(narrow, tmp_path / "hostile.pt2", hostile))

    assert result.try_sizes(x=(50,)).verdict == "unknown"
    assert not marker.exists()


def test_without_its_example_inputs_torch_checks_no_guard(tmp_path):
    class Step(torch.nn.Module):
        def forward(self, x):
            return x * 2 if x.shape[0] % 4 else x

    program = torch.export.export(Step(), (torch.ones(6),), dynamic_shapes=({0: Dim.DYNAMIC},))
    program.example_inputs = None
    torch.export.save(program, path := tmp_path / "bare.pt2")

    assert outcome(torch.export.load(path).module(), torch.ones(8)) == "runs"
    assert shapediag.load(path).try_sizes(x=(8,)).unchecked


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            lambda name, data: None if name.endswith("models/model.json") else data,
            "holds no exported program",
        ),
        (lambda name, data: data[:-9], "damaged"),
        (lambda name, data: b"[]", "damaged"),
        (lambda name, data: data.replace(b'"as_int": 64', b'"as_int": 1e999'), "is no size"),
        (lambda name, data: data.replace(b'"min_val": ', b'"min_val": -1' + b"0" * 20), "is no size"),
    ],
)
def test_a_bad_archive_is_refused(narrow, tmp_path, change, words):
    assert_refused(run_cli("sizes", rewritten(narrow, tmp_path / "bad.pt2", change)), "bad.pt2", words)


def test_an_archive_that_is_cut_short_is_refused(narrow, tmp_path):
    (tmp_path / "cut.pt2").write_bytes(narrow.read_bytes()[:500])

    assert_refused(run_cli("sizes", tmp_path / "cut.pt2"), "cut.pt2", "cannot be read")


def test_an_archive_that_has_lost_its_start_is_refused(narrow, tmp_path):
    data = rewritten(narrow, tmp_path / "whole.pt2", lambda name, data: data if "models/" in name else None)
    (tmp_path / "cut.pt2").write_bytes(data.read_bytes()[:20] + data.read_bytes()[60:])

    assert_refused(run_cli("sizes", tmp_path / "cut.pt2"), "cut.pt2", "cut short or damaged")
