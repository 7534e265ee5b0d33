import pytest

from shapediag_proto.errors import Error
from shapediag_proto.v1.sweep_pb2 import SweepRow
from shapediag_server.sweeps.expected import Expected

FILE = "name,accuracy,graph_breaks\n\n\n\na,pass,2\n\n\n\nb,fail_to_run,0\n\n\n\nc,pass_due_to_skip,0\n"


def expected(tmp_path, data):
    (tmp_path / "e.csv").write_bytes(data)
    return Expected(tmp_path / "e.csv", to_update=True)


@pytest.mark.parametrize(
    ("name", "status", "breaks", "verdicts"),
    [
        ("a", "pass", 2, []),
        ("a", "pass", 3, ["regressed"]),
        ("a", "pass", 1, ["improved"]),
        ("a", "timeout", None, ["regressed"]),
        ("a", "unavailable", None, ["unavailable"]),
        ("b", "fail_to_run", 4, []),
        ("b", "pass", 9, ["improved"]),
        ("b", "OOM", None, ["changed"]),
        ("c", "pass", 3, []),
        ("c", "fail_accuracy", 0, []),
        ("c", "fail_to_run", 0, ["changed"]),
        ("d", "pass", 0, ["missing"]),
    ],
)
def test_verdicts(tmp_path, name, status, breaks, verdicts):
    row = SweepRow(name=name, status=status, graph_breaks=breaks)
    assert [each.verdict for each in expected(tmp_path, FILE.encode()).compare([row])] == verdicts


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: f"Résultats\n{text}".replace(",", ";").encode("latin-1"),
        lambda text: text.replace("\n\n\n", "").encode(),
    ],
)
def test_an_update_keeps_the_layout_and_the_other_rows(tmp_path, save):
    rows = [
        SweepRow(name="a", status="pass", graph_breaks=5),
        SweepRow(name="b", status="unavailable"),
        SweepRow(name="=d", status="timeout"),
    ]
    file = expected(tmp_path, save(FILE))

    file.update(rows)

    wanted = FILE.replace("a,pass,2", "a,pass,5") + "\n\n\n'=d,timeout,0\n"
    assert (tmp_path / "e.csv").read_bytes() == save(wanted)
    assert [each.name for each in Expected(tmp_path / "e.csv", to_update=False).compare(rows)] == ["b"]


@pytest.mark.parametrize("codec", ["cp1252", "cp1251", "shift_jis"])
def test_an_update_loses_no_byte_of_a_file_that_is_not_unicode(tmp_path, codec):
    word = {"cp1252": "réseau", "cp1251": "сеть", "shift_jis": "網"}[codec]
    text = f"name,accuracy,graph_breaks,note\n{word},pass,0,\na,pass,2,{word}\n"
    file = expected(tmp_path, text.encode(codec))

    file.update([SweepRow(name="a", status="pass", graph_breaks=5)])

    assert (tmp_path / "e.csv").read_bytes() == text.replace("2", "5").encode(codec)
    assert "save the table as UTF-8" in file.notes[0]


def test_an_update_makes_a_file_in_pytorchs_layout(tmp_path):
    Expected(tmp_path / "new.csv", to_update=True).update([SweepRow(name="a", status="pass", graph_breaks=1)])
    assert (tmp_path / "new.csv").read_text() == "name,accuracy,graph_breaks\n\n\n\na,pass,1\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FILE + "a,pass,0\n", "a twice, on lines 5 and 14"),
        (FILE.replace("pass,2", "pass,many"), "e.csv:5: graph_breaks is 'many'"),
        (FILE.replace(",", " | "), "only a CSV file can be updated"),
    ],
)
def test_a_file_that_is_unclear_is_refused(tmp_path, text, message):
    with pytest.raises(Error, match=message):
        expected(tmp_path, text.encode())


def test_a_model_that_pytorch_could_not_load_may_be_unavailable(tmp_path):
    file = expected(tmp_path, FILE.replace("fail_to_run", "model_fail_to_load").encode())

    assert file.compare([SweepRow(name="b", status="unavailable")]) == []
    assert file.compare([SweepRow(name="b", status="pass")])[0].verdict == "improved"


@pytest.mark.parametrize(
    ("name", "written", "counted", "verdicts"),
    [
        ("dynamic_inductor_timm_training.csv", (5, 7), (0, 2), []),
        ("dynamic_inductor_timm_training.csv", (5, 7), (5, 0), ["regressed", "improved"]),
        ("copied.csv", (5, 5), (0, 1), ["regressed"]),
        ("our_own.csv", (5, 7), (5, 6), ["improved"]),
        ("our_own.csv", (2, 2), (0, 2), ["improved"]),
    ],
)
def test_the_breaks_of_pytorchs_training_step_are_not_the_models(tmp_path, name, written, counted, verdicts):
    (path := tmp_path / name).write_text(
        "name,accuracy,graph_breaks\na,pass,{}\nb,pass,{}\n".format(*written)
    )
    rows = [
        SweepRow(name=model, status="pass", graph_breaks=1, benchmark_breaks=count)
        for model, count in zip("ab", counted, strict=True)
    ]
    file = Expected(path, to_update=True, training=True)

    assert [each.verdict for each in file.compare(rows)] == verdicts
    assert ("a guess: 5 graph breaks" in file.assumption(rows)) == (written[0] == 5)
    assert ("the models' own" in file.assumption(rows)) == ((name, written[0]) == ("our_own.csv", 5))
    file.update(rows)
    assert Expected(path, to_update=False, training=True).compare(rows) == []
