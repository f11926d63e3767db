"""A setup in the layout of i6_experiments's standalone example is migrated, and then trains and decodes for real."""

import json
import pathlib

import pytest

from tests.support import REFERENCE, ROOT, SISYPHUS_SETTINGS, run_command, run_python, write_files

pytestmark = [pytest.mark.reference, pytest.mark.slow]

# So long that an import from one of its modules does not fit on a line.
PACKAGE = "lab_experiments.users.someone.experiments.letter_sequences.tagging_standalone_setup_with_a_long_name"
FOLDER = "recipe/" + PACKAGE.replace(".", "/")

RECIPES = {
    "tools.py": r"""
        import pathlib
        import sys

        from sisyphus import Job, Task, tk

        class CheckoutJob(Job):
            "Stands for a clone of a repository."

            def __init__(self, file, text):
                self.file, self.text = file, text
                self.out_repository = self.output_path("repository", directory=True)

            def tasks(self):
                yield Task("run", mini_task=True)

            def run(self):
                pathlib.Path(self.out_repository.get_path(), self.file).write_text(self.text)

        LAUNCHER = "from returnn.__main__ import main\nif __name__ == '__main__':\n    main()\n"
        RETURNN = {
            "returnn_python_exe": tk.Path(sys.executable, hash_overwrite="PYTHON"),
            "returnn_root": CheckoutJob("rnn.py", LAUNCHER).out_repository,
        }
        LAYERS = CheckoutJob("lab_layers.py", "from torch.nn import Linear as Projection\n").out_repository
        """,
    "serializer.py": """
        from i6_experiments.common.setups.returnn_pytorch.serialization import Collection
        from i6_experiments.common.setups.serialization import ExternalImport, Import, PartialImport

        from .tools import LAYERS

        NETWORKS = f"{__package__}.pytorch_networks"

        def plain(path, name=None):
            return Import(f"{NETWORKS}.{path}", unhashed_package_root=__package__, import_as=name)

        def bound(path, name, hashed, unhashed):
            return PartialImport(
                code_object_path=f"{NETWORKS}.{path}",
                unhashed_package_root=__package__,
                hashed_arguments=hashed,
                unhashed_arguments=unhashed,
                import_as=name,
            )

        def with_model(*others):
            model = bound("tagger.linear_v1.Model", "get_model", {"sizes": {"inputs": 9, "classes": 2}}, {})
            members = [ExternalImport(LAYERS), model, *others]
            return Collection(members, packages={NETWORKS}, make_local_package_copy=True)
        """,
    "experiments/baseline.py": """
        from i6_core.returnn import ReturnnConfig, ReturnnTrainingJob
        from i6_core.returnn.config import CodeWrapper
        from i6_core.returnn.forward import ReturnnForwardJobV2
        from i6_experiments.common.setups.serialization import CodeFromFunction
        from sisyphus import tk

        from ..serializer import bound, plain, with_model
        from ..tools import RETURNN

        DATA = {"class": "Task12AXDataset", "num_seqs": 4, "fixed_random_seed": 1}
        COMMON = {"batch_size": 500, "extern_data": {"data": {"dim": 9}, "classes": {"dim": 2, "sparse": True}}}

        def halved(*, learning_rate, **_):
            return learning_rate / 2

        def run():
            options = {"train": DATA, "dev": DATA, "optimizer": {"class": "adam"}, "learning_rate": 0.02}
            config = ReturnnConfig(
                {**COMMON, **options, "dynamic_learning_rate": CodeWrapper("schedule")},
                {"backend": "torch"},
                python_prolog=[CodeFromFunction("schedule", halved)],
                python_epilog=[with_model(plain("tagger.linear_v1.train_step"))],
            )
            training = ReturnnTrainingJob(config, device="cpu", num_epochs=1, cpu_rqmt=1, mem_rqmt=1, **RETURNN)
            tk.register_output("learning_rates", training.out_learning_rates)

            steps = with_model(
                plain("tagger.decoder.greedy_v1.forward_step", "forward_step"),
                bound("tagger.decoder.greedy_v1.Writer", "forward_callback", {"labels": "LR"}, {"file": "tags.json"}),
                plain("tagger.decoder.greedy_v1.OUTPUTS", "model_outputs"),
            )
            forward = ReturnnForwardJobV2(
                model_checkpoint=training.out_checkpoints[1],
                returnn_config=ReturnnConfig(
                    {**COMMON, "forward_data": DATA}, {"backend": "torch"}, python_epilog=[steps]
                ),
                output_files=["tags.json"],
                device="cpu",
                cpu_rqmt=1,
                mem_rqmt=1,
                **RETURNN,
            )
            tk.register_output("tags.json", forward.out_files["tags.json"])
        """,
    "pytorch_networks/tagger/linear_v1.py": """
        import returnn.frontend as rf
        import torch
        from lab_layers import Projection

        class Model(torch.nn.Module):
            def __init__(self, sizes, **_):
                super().__init__()
                self.output = Projection(sizes["inputs"], sizes["classes"])

        def train_step(*, model, extern_data, **_):
            scores = model.output(extern_data["data"].raw_tensor).flatten(0, 1)
            loss = torch.nn.functional.cross_entropy(scores, extern_data["classes"].raw_tensor.flatten().long())
            rf.get_run_ctx().mark_as_loss(loss, "ce")
        """,
    "pytorch_networks/tagger/decoder/greedy_v1.py": """
        import json

        import returnn.frontend as rf
        from returnn.forward_iface import ForwardCallbackIface
        from returnn.tensor import batch_dim

        OUTPUTS = {"first": {"dims": [batch_dim], "dtype": "int64"}}

        def forward_step(*, model, extern_data, **_):
            best = model.output(extern_data["data"].raw_tensor[:, 0]).argmax(-1)
            rf.get_run_ctx().mark_as_output(best, "first", dims=[batch_dim])

        class Writer(ForwardCallbackIface):
            def __init__(self, labels, file):
                self.labels, self.file, self.tags = labels, file, []

            def process_seq(self, *, seq_tag, outputs):
                self.tags.append(self.labels[int(outputs["first"].raw_tensor)])

            def finish(self):
                with open(self.file, "w") as file:
                    json.dump({"tags": self.tags, "decoder": __file__}, file)
        """,
}


def make_setup(folder):
    """As in a lab, only Sisyphus is on the Python path, and it finds the other packages in recipe/."""
    main = f"from {PACKAGE}.experiments.baseline import run\n\ndef main():\n    run()\n"
    write_files(folder, {"settings.py": SISYPHUS_SETTINGS, "config/__init__.py": main})
    write_files(folder / FOLDER, RECIPES)
    for package in [path for path in (folder / "recipe").rglob("*") if path.is_dir()]:
        (package / "__init__.py").touch()
    for name in "work", "tools":
        (folder / name).mkdir()
    for link in "recipe/i6_core", "recipe/i6_experiments", "tools/sisyphus":
        (folder / link).symlink_to(pathlib.Path(REFERENCE, link.partition("/")[2]))
    return {"cwd": folder, "PYTHONPATH": f"{ROOT}:{folder / 'tools'}"}


def test_a_migrated_setup_trains_and_then_runs_its_forward_job(tmp_path):
    pytest.importorskip("torch"), pytest.importorskip("returnn"), pytest.importorskip("matplotlib")
    setup = make_setup(tmp_path)

    run_command("lock", "config:main", check=True, **setup)
    migration = run_command("migrate", "recipe", "config", "--write", check=True, **setup)
    assert "left as it is" not in migration.stderr and migration.stderr.splitlines()[-1].startswith("2 of")
    run_command("verify", "config:main", check=True, **setup)
    run_command("check", "config:main", "--load", check=True, **setup)

    manager = run_python("-m", "sisyphus", "m", "-r", check=False, **setup)
    logs = "".join(path.read_text() for path in tmp_path.glob("work/**/log.*"))
    assert "All output calculated" in manager.stdout + manager.stderr, manager.stdout + manager.stderr + logs

    (training,) = tmp_path.glob("work/i6_core/returnn/training/*")
    (forward,) = tmp_path.glob("work/i6_core/returnn/forward/*")
    assert "num_workers" not in (training / "output/returnn.config").read_text()  # RETURNN's default starts a worker
    assert "effective_learning_rate': 0.01" in (tmp_path / "output/learning_rates").read_text()
    result = json.loads((tmp_path / "output/tags.json").read_text())
    assert len(result["tags"]) == 4 and set(result["tags"]) <= {"L", "R"}
    assert pathlib.Path(result["decoder"]).is_relative_to(forward / "output")  # the job's copy of the package
