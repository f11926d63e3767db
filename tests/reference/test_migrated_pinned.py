"""`migrate` in setups that are pinned to the Sisyphus and i6_core of an earlier year."""

import json
import pathlib
import shutil

import pytest

from tests.support import REFERENCE, ROOT, run_code, run_command, write_files

RECIPE = """
    from i6_core import returnn
    from i6_core.returnn.config import CodeWrapper, ReturnnConfig
    from {home} import ExplicitHash, ExternalImport, Import, NonhashedCode, PartialImport
    from sisyphus import tk
    from {home} import Collection

    def halved(x):
        return x / 2

    rounder = PartialImport(
        code_object_path="builtins.round",
        unhashed_package_root="builtins",
        hashed_arguments={{"ndigits": 1}},
        unhashed_arguments={{}},
    )
    members = [NonhashedCode("import sys\\n"), ExternalImport(tk.Path("/models")), Import("math.sqrt"), rounder]
    config = ReturnnConfig(
        {{"rate": CodeWrapper("halved(3)"), "file": tk.Path("/data"), "network": {{}}}},
        {{"backend": "torch"}},
        python_prolog=[halved],
        python_epilog=[Collection([*members, ExplicitHash("v2")])],
    )
    tools = {{"returnn_python_exe": tk.Path("/python"), "returnn_root": tk.Path("/returnn")}}
    jobs = [returnn.WriteReturnnConfigJob(config), returnn.ReturnnTrainingJob(config, **tools)]
"""

REPORT = """
    import json, pickle, sisyphus, experiment
    config = pickle.loads(pickle.dumps(experiment.jobs[1])).returnn_config
    exec(config._serialize(), names := {})
    print(json.dumps({
        "home": type(config).__module__.partition(".")[0],
        "ids": [job._sis_id() for job in experiment.jobs],
        "values": [names["rate"], names["file"], names["backend"], names["sqrt"](4), names["round"](1.26)],
    }))
"""


def check_migration(folder, home):
    write_files(folder, {"settings.py": "", "recipe/experiment.py": RECIPE.format(home=home)})
    setup = {"cwd": folder, "PYTHONPATH": f"{ROOT}:{folder / 'tools'}"}
    before = json.loads(run_code(REPORT, **setup))
    assert before["home"] == "i6_core" and before["values"] == [1.5, "/data", "torch", 2, 1.3]
    assert "left" not in run_command("migrate", "recipe", "--write", check=True, **setup).stderr
    assert home not in (folder / "recipe/experiment.py").read_text()
    assert json.loads(run_code(REPORT, **setup)) == {**before, "home": "i6_serialization"}


@pytest.fixture
def setup(pinned, tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/sisyphus").symlink_to(pinned / "sisyphus")
    shutil.copytree(pinned / "i6_core", tmp_path / "recipe/i6_core")
    return tmp_path


def test_ids_and_values_are_kept(setup):
    if (setup / "recipe/i6_core/serialization").exists():
        check_migration(setup, "i6_core.serialization")
    else:  # until 2023, only i6_experiments had serializers
        (setup / "recipe/i6_experiments").symlink_to(pathlib.Path(REFERENCE, "i6_experiments"))
        check_migration(setup, "i6_experiments.common.setups.serialization")


@pytest.mark.parametrize("pinned", [pytest.param("2024", marks=pytest.mark.reference)], indirect=True)
def test_serialization_may_be_a_plain_module(setup):
    package = setup / "recipe/i6_core/serialization"
    (package / "base.py").rename(package.with_suffix(".py"))
    shutil.rmtree(package)
    check_migration(setup, "i6_core.serialization")
