"""Real recipe graphs of i6_experiments, each in a Sisyphus folder of its own. Their jobs are never run.

    set_up("hybrid", folder)          # settings.py, config/ with main(), recipe/
    before = build(folder).job_ids
    run_command("migrate", "--write", "recipe", cwd=folder, reference=True)

The recipe's own folders are copies and may be edited. The rest of `recipe/` is links into I6_REFERENCE, which
`migrate` does not follow.
"""

import dataclasses
import importlib.util
import json
import pathlib
import shutil
import textwrap

import pytest

from tests.support import REFERENCE, run_code, write_files


@dataclasses.dataclass(frozen=True)
class Graph:
    module: str  # below i6_experiments
    call: str  # code that builds the graph, with that module as `recipe`
    own: tuple[str, ...]  # the folders of i6_experiments that hold the authors' files
    needs: tuple[str, ...] = ()  # further folders of I6_REFERENCE


@dataclasses.dataclass(frozen=True)
class Built:
    job_ids: list[str]
    inputs: dict[str, list[str]]  # by job id: the paths that the job waits for
    ours: set[str]  # the classes of this package that the jobs hold instances of, base classes included
    upstreams: set[str]  # upstream's serializer classes that the jobs hold direct instances of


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

SETTINGS = """
    RETURNN_ROOT = "/returnn"
    RETURNN_PYTHON_EXE = "/usr/bin/python3"
"""

BUILD = """
    import gc, json, types
    from sisyphus import job
    from sisyphus.loader import config_manager

    config_manager.load_configs()
    jobs = job.created_jobs
    held, seen, todo = set(), set(), [vars(each) for each in jobs.values()]
    while todo:
        value = todo.pop()
        if id(value) not in seen and not isinstance(value, (type, types.ModuleType, types.FunctionType)):
            seen.add(id(value))
            held.add(type(value))
            todo += gc.get_referents(value)
    homes = ("i6_core.serialization.base", "i6_core.returnn.config", "i6_experiments.common.setups.serialization",
             "i6_experiments.common.setups.returnn_pytorch.serialization")
    print(json.dumps({
        "inputs": {name: sorted({path.rel_path() for path in each._sis_inputs}) for name, each in jobs.items()},
        "ours": [c.__name__ for cls in held for c in cls.__mro__ if c.__module__.startswith("i6_serialization.")],
        "upstreams": [cls.__name__ for cls in held if cls.__module__ in homes],
    }))
"""


def set_up(name, folder):
    """Make `folder` a Sisyphus folder whose default config builds the graph. Skip the test if it cannot be built."""
    graph = GRAPHS[name]
    reference = pathlib.Path(REFERENCE)
    for package in ("flask", "h5py", "i6_models", "librosa", "returnn", "torch", "tree"):
        if not importlib.util.find_spec(package):
            pytest.skip(f"the recipes import {package}")
    for package in graph.needs:
        if not (reference / package).is_dir():
            pytest.skip(f"I6_REFERENCE has no {package}")
    body = textwrap.indent(textwrap.dedent(graph.call).strip(), "    ")
    config = f"from sisyphus import tk\n\nimport i6_experiments.{graph.module} as recipe\n\n\ndef main():\n{body}\n"
    write_files(folder, {"settings.py": SETTINGS, "config/__init__.py": config})
    _mirror(reference / "i6_experiments", folder / "recipe" / "i6_experiments", graph.own)
    for package in ("i6_core", *graph.needs):
        (folder / "recipe" / package).symlink_to(reference / package)
    # Sisyphus looks in recipe/ only after sys.path, where I6_REFERENCE has the original i6_experiments.
    with open(folder / "settings.py", "a") as settings:
        settings.write(f"\nimport sys\n\nsys.path.insert(0, {str(folder / 'recipe')!r})\n")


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


def build(folder):
    """Build the graph in a fresh process, and say what it consists of."""
    found = json.loads(run_code(BUILD, cwd=folder, reference=True).splitlines()[-1])
    return Built(sorted(found["inputs"]), found["inputs"], set(found["ours"]), set(found["upstreams"]))
