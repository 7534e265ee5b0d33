import pytest

from shapediag_server.sweeps.targets import select
from tests.harness import write

TABLE = b"""\
torchbench timm_regnet PASS
torchbench hf_Bert PASS
torchbench resnet18 PASS
huggingface BertForMaskedLM PASS
timm_models inception_v3 FAIL
"""


def texts(words=(), table=None, file="", torchbench=None):
    return {target.name: target.text for target in select(words, table, file, torchbench, "")}


def test_a_tables_old_names_are_resolved_by_suite():
    assert texts(table=TABLE) == {
        "timm_regnet": "timm:regnety_120",
        "hf_Bert": "hf:BertForMaskedLM",
        "resnet18": "torchvision:resnet18",
        "BertForMaskedLM": "hf:BertForMaskedLM",
        "inception_v3": "timm:inception_v3",
    }


def test_targets_choose_among_a_tables_rows():
    assert list(texts(["*Bert*", "resnet18"], TABLE)) == ["hf_Bert", "resnet18", "BertForMaskedLM"]


def test_a_files_name_settles_the_zoo():
    assert texts(["inception_v3"], file="ci/inductor_timm_inference.csv") == {
        "inception_v3": "timm:inception_v3"
    }


def test_a_checkout_comes_before_a_stand_in(tmp_path):
    write(tmp_path / "torchbenchmark/models/hf_Bert/__init__.py", "")
    assert texts(["hf_Bert", "timm_*"], TABLE, torchbench=tmp_path) == {
        "timm_regnet": "timm:regnety_120",
        "hf_Bert": "torchbench:hf_Bert",
    }


def test_one_name_in_two_zoos_gives_two_rows_and_a_repeat_gives_one():
    words = ["timm:resnet18", "torchvision:resnet18", "timm:resnet18"]
    assert list(texts(words)) == words[:2]


@pytest.mark.slow
def test_a_glob_lists_a_zoo():
    assert list(texts(["torchvision:squeezenet*"])) == ["squeezenet1_0", "squeezenet1_1"]
