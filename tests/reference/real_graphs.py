"""Real recipe graphs of i6_experiments, each in a Sisyphus folder of its own. Their jobs only write configs.

    set_up("hybrid", folder)          # settings.py, config/ with main(), recipe/
    before = inspect(folder, "before")
    run_command("migrate", "--write", "recipe", cwd=folder, reference=True)

The recipe's own folders are copies and may be edited. The rest of `recipe/` is links into I6_REFERENCE, which
`migrate` does not follow.
"""

import dataclasses
import importlib.util
import json
import os
import pathlib
import shutil
import textwrap

import pytest

from tests.support import REFERENCE, ROOT, run_python, write_files


@dataclasses.dataclass(frozen=True)
class Graph:
    module: str  # below i6_experiments
    call: str  # code that builds the graph, with that module as `recipe`
    own: tuple[str, ...]  # the folders of i6_experiments that hold the authors' files
    needs: tuple[str, ...] = ()  # further folders of I6_REFERENCE


GRAPHS = {
    "transformer_lm": Graph(
        "example_setups.librispeech.ctc_rnnt_standalone_2024.experiments.lm_bpe.trafo",
        "recipe.bpe128_kazuki_trafo()",
        ("example_setups",),
    ),
    "hybrid": Graph(
        "users.rossenbach.experiments.librispeech.librispeech_100_hybrid.experiments",
        "recipe.run_hybrid_baseline_pytorch()",
        ("users/rossenbach/experiments/librispeech/librispeech_100_hybrid", "users/rossenbach/common_setups"),
    ),
    "ctc_aligner": Graph(
        "users.rossenbach.experiments.alignment_analysis_tts.ctc_aligner.experiments",
        "recipe.get_baseline_ctc_alignment_v2()",
        ("users/rossenbach/experiments/alignment_analysis_tts", "users/rossenbach/common_setups"),
        needs=("returnn_common",),
    ),
    "tacotron": Graph(
        "users.rossenbach.experiments.alignment_analysis_tts.tacotron2_aligner.experiments",
        "recipe.run_tacotron2_aligner_training()",
        ("users/rossenbach/experiments/alignment_analysis_tts", "users/rossenbach/common_setups"),
    ),
    "ctc_features": Graph(
        "users.vieting.experiments.librispeech.librispeech_960_ctc.feat.experiments",
        "recipe.py()",
        ("users/vieting/experiments/librispeech/librispeech_960_ctc/feat", "users/vieting/experiments/switchboard"),
    ),
    "feedforward_lm": Graph(
        "users.zeineldeen.rf_experiments.lm.ffnn",
        "recipe.py()",
        ("users/zeineldeen/rf_experiments", "users/zeyer"),
        needs=("returnn_common",),
    ),
    "shared_encoder": Graph(
        "users.schmitt.experiments.exp2025_10_02_shared_enc.librispeech.configs.sup_v1",
        "recipe.py()",
        ("users/schmitt/experiments/exp2025_10_02_shared_enc", "users/schmitt/returnn"),
        needs=("returnn_common",),
    ),
    "unsupervised": Graph(
        "users.schmitt.experiments.exp2026_04_09_unsupervised_asr.sis_recipe.unsup_denoising_audio_cluster_and_phoneme"
        ".librispeech.configs.config_librispeech_960_w_sil_in_input_v1",
        "recipe.py({})",
        ("users/schmitt/experiments/exp2026_04_09_unsupervised_asr", "users/schmitt/returnn"),
        needs=("returnn_common",),
    ),
    # Whole graphs that use build_config_constructor_serializers import private packages, so the job is made here.
    "duration_model": Graph(
        "users.wu.experiments.modality_matching.networks.duration_model",
        """
        from i6_core.returnn import ReturnnConfig, WriteReturnnConfigJob

        for size in (79, 5000):
            epilog = recipe.get_serializer(recipe.get_default_config_v1(size))
            job = WriteReturnnConfigJob(ReturnnConfig({"backend": "torch"}, python_epilog=[epilog]))
            tk.register_output(f"duration_{size}.config", job.out_returnn_config_file)
        """,
        ("users/wu/experiments/modality_matching", "users/jxu/pytorch"),
    ),
}

EXAMPLE = "example_setups.librispeech.ctc_rnnt_standalone_2024.experiments"
# These are built only by `inspect`, which stands in for the packages that they import and that are not installed.
MORE_GRAPHS = {
    "official_example": Graph(
        f"{EXAMPLE}.ctc_bpe.baseline_128",
        f"""
        from i6_experiments.{EXAMPLE}.ctc_bpe import baseline_5k
        from i6_experiments.{EXAMPLE}.ctc_phon import baseline as phonemes
        from i6_experiments.{EXAMPLE}.lm_bpe import lstm, trafo
        from i6_experiments.{EXAMPLE}.rnnt_bpe import baseline as transducer

        lstm.bpe128_kazuki_lstm()
        trafo.bpe128_kazuki_trafo()
        recipe.bpe128_ls960_0924_base()
        baseline_5k.bpe_ls960_1023_base()
        phonemes.eow_phon_ls960_1023_base()
        transducer.rnnt_bpe_ls960_1023_base()
        """,
        ("example_setups",),
    ),
    "label_prior": Graph(
        "users.zeyer.collect_model_dataset_stats",
        """
        from i6_experiments.users.zeyer.datasets import librispeech

        data = librispeech.get_librispeech_task_raw_v2(vocab="spm10k").train_dataset.copy_train_as_static()
        tk.register_output("prior", recipe.compute_label_prior_log_probs(data))
        """,
        ("users/zeyer",),
        needs=("returnn_common",),
    ),
    "attention": Graph(
        "users.zeyer.experiments.exp2025_08_01_aed_f32_upcast", "recipe.py()", ("users/zeyer",), ("returnn_common",)
    ),
    "denoising_lm": Graph(
        "users.dorian_koch.e2024_10_11__denoising_lm.ctc",
        "recipe.py()",
        ("users/dorian_koch", "users/zeyer"),
        needs=("returnn_common",),
    ),
    "joint_search": Graph(
        "users.gaudino.experiments.conformer_att_2023.librispeech_960.configs.ctc_att_search",
        "recipe.run_ctc_att_search()",
        ("users/gaudino/experiments/conformer_att_2023", "users/zeineldeen/experiments/conformer_att_2022"),
        needs=("returnn_common",),
    ),
    "streaming_transducer": Graph(
        "users.azevedo.experiments.librispeech.ctc_rnnt_standalone_2024.experiments"
        ".rnnt_bpe.unified_lookahead_conformer",
        "recipe.unified_lookahead_ls960_1023_low_bpe_from_scratch()",
        ("users/azevedo/experiments/librispeech/ctc_rnnt_standalone_2024",),
    ),
    "self_conditioned": Graph(
        "users.wu.experiments.label_aware_ctc_stand_alone.experiments.ctc_bpe.conformer_rel_pos_ctc_bpe_self_cond",
        "recipe.bpe128_ls960_0924_base()",
        ("users/wu/experiments/label_aware_ctc_stand_alone",),
    ),
    "multilingual": Graph(
        "users.nikolov.experiments.voxpopuli.ctc_rnnt_standalone_2024.experiments.ctc_phon.baseline_old",
        "recipe.eow_phon_ls960_1023_base()",
        ("users/nikolov/experiments/voxpopuli",),
    ),
    "tedlium": Graph(
        "users.hilmes.experiments.nick_setups.tedlium2_standalone_2023.flashlight_bpe_ctc.exp_baseline",
        "recipe.conformer_baseline()",
        ("users/hilmes/experiments/nick_setups/tedlium2_standalone_2023",),
        needs=("returnn_common",),
    ),
}

# Variables that upstream's text needs for itself, and that are no options.
UPSTREAMS_HELPERS = {"_cf_cache", "global_batch_dim"}

SETTINGS = """
    MAIL_ADDRESS = None
    RETURNN_ROOT = "/returnn"
    RETURNN_PYTHON_EXE = "/usr/bin/python3"
"""


def set_up(name, folder):
    """Make `folder` a Sisyphus folder whose default config builds the graph. Skip the test if it cannot be built."""
    graph = (GRAPHS | MORE_GRAPHS)[name]
    reference = pathlib.Path(REFERENCE)
    for package in ("flask", "h5py", "i6_models", "librosa", "returnn", "torch", "tree"):
        if not importlib.util.find_spec(package):
            pytest.skip(f"the recipes import {package}")
    for needed in (*graph.needs, *(f"i6_experiments/{own}" for own in graph.own)):
        if not (reference / needed).is_dir():
            pytest.skip(f"I6_REFERENCE has no {needed}")
    body = textwrap.indent(textwrap.dedent(graph.call).strip(), "    ")
    config = f"from sisyphus import tk\n\nimport i6_experiments.{graph.module} as recipe\n\n\ndef main():\n{body}\n"
    write_files(folder, {"settings.py": SETTINGS, "config/__init__.py": config})
    _mirror(reference / "i6_experiments", folder / "recipe" / "i6_experiments", graph.own)
    for package in ("i6_core", *graph.needs):
        (folder / "recipe" / package).symlink_to(reference / package)
    if name == "official_example":  # two of its experiments import a decoder that only exists in its next version
        (decoder,) = folder.glob("recipe/i6_experiments/example_setups/**/flashlight_ctc_v2.py")
        decoder.with_name("flashlight_ctc_v1.py").write_text(decoder.read_text().replace("lm_scale", "lm_weight"))
    write_files(folder, {"tools/cf": '#!/bin/sh\necho "$1"\n'})  # the cache manager, which some configs call
    (folder / "tools/cf").chmod(0o755)
    (folder / "tools" / "sisyphus").symlink_to(reference / "sisyphus")
    # Sisyphus looks in recipe/ only after sys.path, where I6_REFERENCE has the original i6_experiments.
    with open(folder / "settings.py", "a") as settings:
        settings.write(f"\nimport sys\n\nif {REFERENCE!r} in sys.path:\n")
        settings.write(f"    sys.path.insert(0, {str(folder / 'recipe')!r})\n")


def _mirror(source, target, copied):
    """Copy the folders that `copied` names below `source`, and link to everything else."""
    target.mkdir(parents=True)
    for entry in source.iterdir():
        inner = [path.partition("/")[2] for path in copied if path.partition("/")[0] == entry.name]
        if "" in inner:
            shutil.copytree(entry, target / entry.name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        elif inner:
            _mirror(entry, target / entry.name, inner)
        elif entry.name not in (".git", "__pycache__"):
            (target / entry.name).symlink_to(entry)


def inspect(folder, name, choice="kinds"):
    """Build the graph and load its configs, as `job_configs` describes. Only Sisyphus is on the path, as in a lab."""
    shutil.rmtree(folder / "work", ignore_errors=True)
    (folder / "work").mkdir()
    path = f"{ROOT}:{folder / 'tools'}"
    # Some recipes iterate over sets of strings.
    options = {"cwd": folder, "PYTHONPATH": path, "PYTHONHASHSEED": "0", "timeout": 3000}
    options["PATH"] = f"{folder / 'tools'}:{os.environ['PATH']}"
    run_python("-m", "tests.reference.job_configs", f"{name}.json", choice, **options)
    return json.loads((folder / f"{name}.json").read_text())


def differences(old, new):
    """Say how ours differs from upstream's, given what was found for one job before and after the migration."""
    if "error" in new:
        return [new["error"]]
    found = _different_values(old["values"], new["values"])
    # Ours may add recipe/ at the end, so that a copied package finds the modules that were not copied.
    if new["sys.path"] != old["sys.path"] and new["sys.path"] != [*old["sys.path"], "recipe"]:
        found.append(f"sys.path: {old['sys.path']} became {new['sys.path']}")
    if lost := set(old["copied"]) - set(new["copied"]):
        found.append(f"no longer from the job's copy: {sorted(lost)}")
    if isinstance(old["worker"], dict):  # else upstream's cannot reach a loader worker either
        arrived = new["worker"]
        in_worker = _different_values(old["worker"], arrived) if isinstance(arrived, dict) else [arrived]
        found += [f"in a loader worker, {each}" for each in in_worker if each not in found]
    return found


def _different_values(old, new):
    found = [f"{name} is missing" for name in old.keys() - new.keys() - UPSTREAMS_HELPERS]
    for name, value in new.items():
        if name not in old:
            # Ours imports a class by name where upstream calls __import__, and its snippets have private variables.
            if not name.startswith("_") and not str(value).startswith(("definition ", "module ")):
                found.append(f"{name} is new")
        elif value != old[name]:
            found.append(f"{name}: {_first_difference(old[name], value)}")
    return found


def _first_difference(old, new):
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return next(_first_difference(a, b) for a, b in zip(old, new, strict=True) if a != b)
    return f"{old!s:.500} became {new!s:.500}"
