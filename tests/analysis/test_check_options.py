"""`check` on the names of RETURNN's options."""

import importlib.util
import sys

import pytest

from i6_serialization import CodeFromFunction, Import, ReturnnConfig, check
from i6_serialization.analysis.checks.returnn_source import returnn_options
from tests.support import run_code, run_command, write_files

needs_returnn = pytest.mark.skipif(not importlib.util.find_spec("returnn"), reason="needs returnn")


def reads_by_name():
    return learnig_rate  # noqa: F821


@needs_returnn
@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("learnig_rate", "learning_rate"),
        ("batchsize", "batch_size"),
        ("max_seq_len", "max_seq_length"),
        ("grad_clip_norm", "gradient_clip_norm"),
        ("accum_grad_multiple_steps", "accum_grad_multiple_step"),
        ("trian", "train"),
    ],
)
def test_a_near_miss_is_reported_with_the_option(typed, meant):
    for config, where in ((ReturnnConfig({typed: 1}), "config"), (ReturnnConfig({}, {typed: 1}), "post_config")):
        (problem,) = check(config)
        assert (problem.code, problem.path) == ("unknown-option", f'{where}["{typed}"]')
        assert problem.message.endswith(f"did you mean {meant!r}?")


@needs_returnn
def test_real_options_and_the_users_own_are_left_alone():
    own = ["mode", "epochs", "targets", "val", "_learning_rate", "learning_rate2", "aux_loss_layers", "batch_size_dev"]
    assert check(ReturnnConfig({}, dict.fromkeys([*own, *returnn_options()], 1))) == []


@needs_returnn
def test_the_name_of_a_hook_is_an_option_too():
    (problem,) = check(ReturnnConfig({}, python_epilog=[Import("math.sqrt", import_as="train_stpe")]))
    assert (problem.code, problem.path) == ("unknown-option", "python_epilog[0]")


@needs_returnn
@pytest.mark.parametrize(
    ("code", "is_reported"),
    [
        ("learning_rate = learnig_rate * 2", False),
        ("rate = config.float('learnig_rate', 1)", False),
        (reads_by_name, False),
        (CodeFromFunction("get_rate", reads_by_name), False),
        ("# learnig_rate is too high", True),
        ("options = dict(learnig_rate=1)", True),
    ],
)
def test_a_key_that_the_file_reads_is_the_users_own(code, is_reported):
    codes = [problem.code for problem in check(ReturnnConfig({"learnig_rate": 1}, python_epilog=[code]))]
    assert ("unknown-option" in codes) == is_reported


@needs_returnn
def test_a_key_that_imported_code_reads_is_the_users_own(tmp_path, monkeypatch):
    files = {
        "optioned_model.py": "def build():\n    from optioned_rates import rate\n    return rate()",
        "optioned_rates.py": 'OWN = {"batchsize": 1}\ndef rate(config):\n    return config.float(\n"learnig_rate")',
    }
    write_files(tmp_path, files)
    monkeypatch.syspath_prepend(tmp_path)
    options = {"learnig_rate": 1, "batchsize": 1}
    configs = [ReturnnConfig(options, python_epilog=[Import("optioned_model.build")]), ReturnnConfig(options)]
    paths = [problem.path for problem in check(configs)]
    del sys.modules["optioned_model"]
    assert paths == ['[0].config["batchsize"]', '[1].config["learnig_rate"]', '[1].config["batchsize"]']


def test_the_names_come_from_the_source_of_the_returnn_that_is_found(tmp_path):
    files = {
        "returnn/__init__.py": "raise SystemExit('this must not be imported')",
        "returnn/engine.py": "config.typed_value('brand_new_option')",
        "recipe.py": """
            from i6_serialization import ReturnnConfig
            config = ReturnnConfig({"brand_new_optoin": 1, "learnig_rate": 1})
        """,
    }
    write_files(tmp_path, files)
    (line,) = run_command("check", "recipe.py:config", cwd=tmp_path).stdout.splitlines()
    assert line.endswith("did you mean 'brand_new_option'? [unknown-option]")


def test_without_returnn_a_note_says_so():
    code = """
        import sys
        sys.modules["returnn"] = None
        from i6_serialization import ReturnnConfig
        from i6_serialization.analysis.check import Checker
        from i6_serialization.analysis.checks.problems import Place

        checker = Checker()
        print(checker.problems(ReturnnConfig({"learnig_rate": 1}), Place()), checker.notes[0].message)
    """
    assert run_code(code).startswith("[] RETURNN is not installed here")


@needs_returnn
@pytest.mark.parametrize("name", ["optimizer.betas", "optimizer['betas']"])
def test_a_name_that_leads_into_an_option_is_reported(name):
    (problem,) = check(ReturnnConfig({"optimizer": {"class": "adam"}, name: (0.9, 0.98), "my.own": 1}))
    assert problem.code == "unknown-option" and "does not change 'optimizer'" in problem.message
