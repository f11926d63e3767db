"""i6_core's jobs read, copy and write our configs as they do their own."""

import textwrap

import pytest

from tests.support import execute, run_code, write_files

pytestmark = pytest.mark.reference

START = """
    import os, pickle, random, sys
    from i6_core.returnn import PtCheckpoint, ReturnnForwardJobV2, ReturnnTrainingJob, WriteReturnnConfigJob
    from sisyphus.hash import short_hash as id_of
    from i6_serialization import *

    TOOLS = {"returnn_python_exe": Path("echo"), "returnn_root": Path("tools")}

    def training(config):
        return ReturnnTrainingJob(config, num_epochs=1, **TOOLS)

    def forward(config):
        return ReturnnForwardJobV2(model_checkpoint=None, returnn_config=config, output_files=["out"], **TOOLS)
"""


def run(folder, code):
    return run_code(textwrap.dedent(START) + textwrap.dedent(code), cwd=folder, reference=True)


def test_a_worker_writes_the_text_that_the_manager_had(tmp_path):
    sources = {"lab/__init__.py": "", "lab/net.py": "class Net: ...\ndef step(x): return x"}
    write_files(tmp_path, {f"recipe/{name}": text for name, text in sources.items()})
    write_files(tmp_path, {"tools/extras.py": "def rate(): return 3", "code.txt": "size = 1\n"})
    run(
        tmp_path,
        """
        sys.path.append("tools")  # which the worker lacks
        def configs():
            step = PartialImport(code_object_path="lab.net.step", unhashed_package_root=None, hashed_arguments={"x": 1},
                                 unhashed_arguments={})
            code = [Import("lab.net.Net"), step, CodeFromFile(Path("code.txt"), hash_full_content=True)]
            for cls in ReturnnConfig, ReturnnConfigV2:
                yield cls({"rate": Import("extras.rate")}, python_epilog=code)
        first, second = configs()
        jobs = [WriteReturnnConfigJob(first), forward(second)]
        texts = [job.returnn_config.text() for job in jobs]
        open("code.txt", "w").write("size = 2")
        pickle.dump((jobs, texts), open("saved", "wb"))
        """,
    )
    run(
        tmp_path,
        """
        jobs, texts = pickle.load(open("saved", "rb"))
        os.mkdir("work"), os.chdir("work")
        for number, (job, text) in enumerate(zip(jobs, texts)):
            job.returnn_config.write(f"{number}.config")
            assert open(f"{number}.config").read() == text
        """,
    )
    for number in range(2):
        code = f"import runpy; c = runpy.run_path('{number}.config'); print(c['rate'](), c['step'](), c['size'])"
        assert run_code(code, cwd=tmp_path / "work") == "3 1 1\n"


def test_a_job_reads_steered_options_as_their_values(tmp_path):
    printed = run(
        tmp_path,
        """
        for backend in HashAs("torch", "pytorch"), Unhashed("torch"), ByContent("torch"):
            config = ReturnnConfig({"backend": backend, "learning_rate_file": Unhashed("rates")})
            job = training(config)
            assert config.get("backend") is backend  # a recipe may pass it on, and must keep its hash
            print(type(job.out_checkpoints[1]).__name__)
        """,
    )
    assert printed.split() == ["PtCheckpoint"] * 3


def test_a_job_finds_the_written_values_after_writing(tmp_path):
    write_files(tmp_path, {"echo": '#!/bin/sh\necho "$@"\n'})
    (tmp_path / "echo").chmod(0o755)
    pytest.importorskip("returnn")
    printed = run(
        tmp_path,
        """
        from i6_core.returnn.compile import TorchOnnxExportJob

        size = Variable("size")
        size.set(10)
        config = ReturnnConfig(
            {"extern_data": HashAs({"audio": {"dim": size}}, 1), "root": Import("math.sqrt")},
            {"model_outputs": {"scores": {"dim": size + 1}}},
        )
        job = TorchOnnxExportJob(returnn_config=config, checkpoint=PtCheckpoint(Path("model.pt")), **TOOLS)
        before = id_of(config), job.returnn_config.text()
        os.makedirs(os.path.dirname(job.out_returnn_config.get_path()))
        job.run()
        config.write("by_the_recipe")
        assert (id_of(config), job.returnn_config.text()) == before
        """,
    )
    assert "--input_names audio" in printed and "--output_names scores" in printed


@pytest.mark.parametrize("job", ["training", "forward"])
def test_a_job_keeps_objects_shared_and_functions_named(tmp_path, job):
    text = run(
        tmp_path,
        f"""
        from tests.emit.models import Plain
        shared = Plain(size=1)
        options = {{"backend": "torch", "model_args": {{"parts": [shared]}}, "choose": random.choice}}
        config = ReturnnConfig(options, {{"also": shared}}, python_epilog=Assign("same", shared))
        print({job}(config).returnn_config.text())
        """,
    )
    names = execute(text)
    assert names["model_args"]["parts"][0] is names["same"] is names["also"]
    assert "choose = random.choice" in text


def test_a_job_keeps_its_own_edits_of_copied_options(tmp_path):
    printed = run(
        tmp_path,
        """
        import copy, types
        from sisyphus import Job

        class Search(Job):
            @classmethod
            def configure(cls, config):
                options = copy.deepcopy(config.config)
                options["search"].beam, options["workers"] = Unhashed(8), Unhashed(8)
                config.config = options

        config = ReturnnConfig({"search": types.SimpleNamespace(beam=Unhashed(4)), "workers": Unhashed(4)})
        Search.configure(config)
        print(config.config["search"].beam.value, config.config["workers"].value)
        """,
    )
    assert printed == "8 8\n"


def test_config_v2_tells_objects_that_it_is_being_written(tmp_path):
    source = """
        class Lazy:
            def __reduce__(self):
                from i6_core.serialization.serialization_v2 import in_serialize_config
                return (int, ("512",)) if in_serialize_config() else (Lazy, ())
    """
    write_files(tmp_path, {"lazy.py": source})
    text = run(tmp_path, "import lazy\nprint(forward(ReturnnConfigV2({'size': lazy.Lazy()})).returnn_config.text())")
    assert execute(text)["size"] == 512
