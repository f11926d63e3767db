"""Real recipes keep their job ids, their jobs' inputs and the meaning of their configs when they are migrated."""

import os
import re

import pytest

from tests.reference.real_graphs import differences, inspect, set_up
from tests.support import run_code, run_command, write_files

pytestmark = [pytest.mark.reference, pytest.mark.slow]

# For each graph: the least number of jobs, and those of our classes that its jobs must hold afterwards.
EXPECTED = {
    "official_example": (800, "ExternalImport Import NonhashedCode PartialImport ReturnnConfig TorchCollection"),
    "hybrid": (700, "ExternalImport Import PyTorchModel ReturnnConfig TorchCollection"),
    "ctc_aligner": (60, "Import NonhashedCode ReturnnConfig"),
    "tacotron": (60, "ReturnnConfig"),
    "ctc_features": (100, "ReturnnConfig"),
    "feedforward_lm": (100, "Collection ExplicitHash Import NonhashedCode ReturnnConfig"),
    "shared_encoder": (80, "Collection NonhashedCode PartialImport ReturnnConfig"),
    "unsupervised": (500, "CallImport Collection NonhashedCode PartialImport ReturnnConfig"),
    "duration_model": (2, "Call Import PyTorchModel ReturnnConfig TorchCollection"),
    "label_prior": (30, "ReturnnConfigV2"),
    "attention": (500, "Collection ExplicitHash Import NonhashedCode ReturnnConfig"),
    "denoising_lm": (250, "Collection ExplicitHash Import NonhashedCode ReturnnConfig"),
    "joint_search": (600, "ReturnnConfig"),
    "streaming_transducer": (60, "ExternalImport PartialImport ReturnnConfig TorchCollection"),
    "self_conditioned": (100, "ExternalImport PartialImport ReturnnConfig TorchCollection"),
    "multilingual": (200, "ExternalImport PartialImport ReturnnConfig TorchCollection"),
    "tedlium": (1000, "ExternalImport PartialImport ReturnnConfig TorchCollection"),
}
# Set I6_ALL_CONFIGS=1 to compare every job's config, and not only one of each kind.
CHOICE = "all" if os.environ.get("I6_ALL_CONFIGS") else "kinds"


def migrate(folder):
    """Return what the command says. Its status is 1 if the authors' folders hold a file with a syntax error."""
    result = run_command("migrate", "--write", "recipe", "config", cwd=folder)
    assert result.returncode in (0, 1) and "Traceback" not in result.stderr, result.stderr
    return result.stderr


def accept_both_classes(folder, messages):
    """Edit the recipes' isinstance tests as the command advises."""
    for path in set(re.findall(r"is tested for at (\S+):\d+; accept both", messages)):
        names = r"\b(SerializerObject|\w*Import|Call|CodeFromF\w+|ExplicitHash|NonhashedCode)\b"
        lines = (folder / path).read_text().splitlines(keepends=True)
        both = r"(\1, i6_serialization.\1)"
        text = "".join(re.sub(names, both, line) if "isinstance(" in line else line for line in lines)
        (folder / path).write_text(text.replace("\nfrom i6_core", "\nimport i6_serialization\nfrom i6_core", 1))


@pytest.mark.parametrize("name", EXPECTED)
def test_migrating_keeps_job_ids_inputs_and_configs(tmp_path, name):
    set_up(name, tmp_path)
    before = inspect(tmp_path, "before", CHOICE)
    jobs, classes = EXPECTED[name]
    assert len(before["inputs"]) >= jobs and not before["ours"]
    errors = [config["error"] for config in before["configs"].values() if "error" in config]
    assert before["configs"] and not errors, errors[0]

    messages = migrate(tmp_path)
    if name == "unsupervised":  # its author's serializer tests for upstream's classes
        assert "CallImport gives instances of SerializerObject" in messages
        accept_both_classes(tmp_path, messages)
        migrate(tmp_path)

    after = inspect(tmp_path, "after", "before.json")
    assert set(after["ours"]) >= set(classes.split())
    assert after["inputs"] == before["inputs"]  # by job id
    found = {job: differences(old, after["configs"][job]) for job, old in before["configs"].items()}
    assert not any(found.values()), "\n".join(f"{job}: {each}" for job in found for each in found[job])
    print(
        f"{name}: {len(after['inputs'])} job ids kept; {len(found)} of {before['jobs_with_configs']} configs compared"
    )


def test_the_guide_lock_migrate_verify(tmp_path):
    set_up("transformer_lm", tmp_path)
    locked = run_command("lock", "config:main", cwd=tmp_path, reference=True, check=True).stdout
    assert not migrate(tmp_path).splitlines()[-1].startswith("0 of")
    verified = run_command("verify", "config:main", cwd=tmp_path, reference=True, check=True).stdout
    assert re.search(r"\d+ jobs", verified)[0] == re.search(r"\d+ jobs", locked)[0]


def test_get_serializable_config_takes_our_code_from_function_for_its_own(tmp_path):
    set_up("feedforward_lm", tmp_path)
    write_files(tmp_path, {"schedules.py": "def rate(step):\n    return 1 / step\n"})
    hashes = run_code(
        """
        import i6_core.serialization, i6_serialization, schedules
        from i6_core.returnn import ReturnnConfig
        from i6_experiments.common.setups import serialization
        from i6_experiments.common.setups.returnn.serialization import get_serializable_config
        from sisyphus.hash import short_hash

        for home, config_class in [
            (serialization, ReturnnConfig),
            (i6_serialization, ReturnnConfig),
            (i6_serialization, i6_serialization.ReturnnConfig),
            (i6_core.serialization, ReturnnConfig),
            (i6_core.serialization, i6_serialization.ReturnnConfig),
        ]:
            prolog = [home.CodeFromFunction("my_rate", schedules.rate)]
            config = config_class({"dynamic_learning_rate": schedules.rate}, python_prolog=prolog)
            print(short_hash(get_serializable_config(config, serialize_dim_tags=False)))
        """,
        cwd=tmp_path,
        reference=True,
    ).split()
    theirs, unrecognised = hashes[0], hashes[-1]
    assert hashes == [theirs] * 3 + [unrecognised] * 2 and theirs != unrecognised
