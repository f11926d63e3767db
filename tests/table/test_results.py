import math

import pytest

from i6_serialization.errors import SerializationError
from i6_serialization.table import final_scores
from i6_serialization.table.result_files import result_in
from i6_serialization.table.result_names import Outputs, headings_of, matching_results

SCORES = """{
1: EpochData(learningRate=0.01, error={
'dev_score': 2.5,
}),
2: EpochData(learningRate=np.float64(0.01), error={
':meta:device': 'EpochData(',
'dev_score': np.float32(1.5),
'train_score': float('nan'),
}),
3: EpochData(learningRate=0.01, error={}),
}
"""


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / "file")

    return write


@pytest.mark.parametrize("text", [SCORES, "\ufeff" + SCORES, SCORES.replace("\n", "\r\n"), SCORES.replace("\n", "")])
def test_the_last_epoch_with_scores_counts(file, text):
    scores = final_scores(file(text))
    assert math.isnan(scores.pop("train_score")) and scores == {"epoch": 2, "dev_score": 1.5}


def test_what_returnn_saves_is_read(tmp_path):
    module, numpy = pytest.importorskip("returnn.learning_rate_control"), pytest.importorskip("numpy")
    control = module.ConstantLearningRate(
        default_learning_rate=0.1, default_learning_rates=[0.1] * 20, filename=str(tmp_path / "learning_rates")
    )
    control.save()
    assert final_scores(control.filename) == {}
    for epoch in range(1, 13):
        control.set_epoch_error(epoch, {"dev_loss_ce": numpy.float64(1 / epoch), "train_loss_ce": -math.inf})
        control.epoch_data[epoch].meta["device"] = "cpu"
    control.save()
    assert final_scores(control.filename) == {"epoch": 12, "dev_loss_ce": 1 / 12, "train_loss_ce": -math.inf}


@pytest.mark.parametrize("content", [SCORES[:100], SCORES[:60], "", "{1: 2}", "{" * 9999 + "}", b"\xff\xfe{\0}\0"])
def test_a_damaged_file_is_named(file, content):
    with pytest.raises(SerializationError, match="file is cut off or is no learning_rates file"):
        final_scores(file(content))


def test_no_file_is_run(file, tmp_path):
    code = "open('ran', 'w')".replace("ran", str(tmp_path / "ran"))
    with pytest.raises(SerializationError):
        final_scores(file(SCORES.replace("float('nan')", code)))
    result_in(file(code))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("7.5\n", 7.5),
        ("\ufeff7.5\r\n", 7.5),
        ("np.float64(7.5)\n", 7.5),
        ("-inf", -math.inf),
        ("'a b'\n", "a b"),
        ('{"dev": 1, "ok": true}', {"dev": 1, "ok": True}),
        ("{'dev': np.int64(1), 'ok': np.True_}", {"dev": 1, "ok": True}),
        ("7,5", "7,5"),
        ("\n", None),
        ("WER: 7.5%\n", "WER: 7.5%"),
    ],
)
def test_a_small_file_gives_its_value(file, text, value):
    assert result_in(file(text)) == value


@pytest.mark.parametrize("content", ["two\nlines", "1" * 100_000, b"\x80\x04binary"], ids=["lines", "large", "binary"])
def test_any_other_file_gives_its_path(file, content):
    path = file(content)
    assert result_in(path) == path


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("wer", ["a/dev/wer"]),
        ("dev/wer", ["a/dev/wer"]),
        ("dev_*", ["dev_loss_ce"]),
        ("cer", ["a/cer.txt"]),
        ("er", []),
    ],
)
def test_which_names_match(pattern, found):
    assert matching_results(pattern, ["a/dev/wer", "a/power", "a/wer.txt", "a/cer.txt", "dev_loss_ce"]) == found


@pytest.mark.parametrize(
    ("rows", "headings"),
    [
        ({"a/train": ["a/wer"], "b/train": ["b/wer"], "c/train": []}, [["wer"], ["wer"], []]),
        ({"first": ["x/1/wer"], "second": ["y/2/wer"]}, [["wer"], ["wer"]]),
        ({"train_a": ["recog_a/wer"], "train_b": ["recog_b/wer"]}, [["wer"], ["wer"]]),
        ({"a": ["a_dev_wer", "a_test_wer"], "b": ["b_dev_wer"]}, [["dev/wer", "test/wer"], ["dev/wer"]]),
        ({"train_a": ["a-dev/wer"], "train_b": ["b-dev/wer", "b-test/wer"]}, [["dev/wer"], ["dev/wer", "test/wer"]]),
        ({"train_a": ["a-dev/wer"], "train_b": ["b-test/wer"]}, [["dev/wer"], ["test/wer"]]),
        ({"a": ["wer_a"], "b": ["wer_b"]}, [["wer"], ["wer"]]),
        ({"a": ["wer/a"], "b": ["wer/b"]}, [["wer"], ["wer"]]),
        ({"a/train": ["a/dev/wer"], "b/train": ["b/test/wer"]}, [["dev/wer"], ["test/wer"]]),
        ({"p": ["x/dev/wer", "x/test/wer"], "q": ["y/dev/wer"]}, [["dev/wer", "test/wer"], ["dev/wer"]]),
        ({"a": ["a/wer"], "b": ["b/wer"], "lm": ["a/wer", "b/wer"]}, [["wer"], ["wer"], ["a/wer", "b/wer"]]),
        ({a: [f"{a}/ls/wer", f"{a}/ted/wer"] for a in ("ls", "ted")}, [["ls/wer", "ted/wer"]] * 2),
        ({a: [f"{a}/dev-us/wer", f"{a}/dev-uk/wer"] for a in ("us", "uk")}, [["dev-us/wer", "dev-uk/wer"]] * 2),
        ({a: [f"{a}/{a}_dev/wer", f"{a}/{a}_test/wer"] for a in "ab"}, [["dev/wer", "test/wer"]] * 2),
        ({"ctc/a": ["ctc/a/dev/wer", "ctc/a/test/wer"]}, [["dev/wer", "test/wer"]]),
    ],
)
def test_outputs_of_one_meaning_share_a_column(rows, headings):
    wanted = set(matching_results("wer", [name for names in rows.values() for name in names]))
    found = headings_of([Outputs(alias, [], [n for n in names if n in wanted]) for alias, names in rows.items()], "wer")
    assert [list(each.values()) for each in found] == headings


def test_the_part_that_a_wildcard_asks_for_stays_in_the_heading():
    rows = [Outputs(name, [], [f"{name}/dev-other/wer"]) for name in "ab"]
    assert [list(each.values()) for each in headings_of(rows, "dev*/wer")] == [["dev-other/wer"]] * 2


def test_each_alias_of_one_job_gets_its_own_outputs():
    names = ["a/wer", "b/wer"]
    assert headings_of([Outputs("a", ["b"], names), Outputs("b", ["a"], names)], "wer") == [
        {"a/wer": "wer"},
        {"b/wer": "wer"},
    ]
