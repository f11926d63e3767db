"""A made-up Sisyphus setup of real i6_core jobs, and the means to time fresh processes in it.

``Setups(folder, reference).create()`` writes the setup twice: ``folder/upstream`` as it is, and ``folder/product``
after `migrate`. No job is run, and the recipe can neither open a connection nor start a program.
"""

import os
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

TRAININGS = 200  # each brings 26 jobs
STEP_TIMEOUT_S = 900

SETTINGS = """\
import os
import socket
import subprocess


def _refuse(*args, **kwargs):
    raise PermissionError("a recipe may neither open a connection nor start a program")


# No audit hook: Python calls one for each id(), which would slow down the very code that is timed.
socket.socket.connect = socket.socket.connect_ex = socket.getaddrinfo = socket.gethostbyname = _refuse
subprocess.Popen.__init__ = os.system = _refuse

MAIL_ADDRESS = ""
"""

MODELS = """\
def build_model(*, epoch, step, encoder, labels, augmentation, **other): ...


def train_step(*, model, extern_data, loss_scales, **other): ...


def forward_step(*, model, extern_data, beam, blank_penalty, prior_file, threads, **other): ...


def prior_step(*, model, extern_data, **other): ...


class Collector: ...
"""

EXPERIMENTS = """\
from sisyphus import tk

from i6_core.corpus.convert import CorpusToStmJob
from i6_core.recognition.scoring import ScliteJob
from i6_core.returnn.config import ReturnnConfig
from i6_core.returnn.forward import ReturnnForwardJobV2
from i6_core.returnn.oggzip import BlissToOggZipJob
from i6_core.returnn.search import SearchBPEtoWordsJob, SearchWordsToCTMJob
from i6_core.returnn.training import ReturnnTrainingJob
from i6_core.serialization import Collection, Import, NonhashedCode, PartialImport

EPOCHS = 250
CHECKPOINTS = (150, 200, 250)
FIRST_DROPOUT = 0.1


def given(name):
    return tk.Path(f"/absent/{name}", hash_overwrite=name)


TOOLS = {"returnn_python_exe": given("python"), "returnn_root": given("returnn")}


def dataset(archive, **options):
    audio = {
        "class": "OggZipDataset",
        "path": [archive],
        "use_cache_manager": True,
        "audio": {"features": "raw", "peak_normalization": True, "preemphasis": 0.97},
        "targets": {"class": "BytePairEncoding", "bpe_file": given("codes"), "vocab_file": given("vocab")},
        **options,
    }
    return {
        "class": "MetaDataset",
        "datasets": {"zip": audio},
        "data_map": {"audio": ("zip", "data"), "labels": ("zip", "classes")},
        "seq_order_control_dataset": "zip",
    }


def model_options(number):
    width = (256, 384, 512, 768)[number % 4]
    dropout = FIRST_DROPOUT if number == 0 else 0.1
    convolution = {"kernel": (3, 3), "padding": None, "activation": "relu"}
    encoder = {
        "features": {"rate": 16000, "window": 0.025, "hop": 0.01, "low": 60, "high": 7600, "filters": 80},
        "frontend": {
            "convolutions": [{**convolution, "channels": channels} for channels in (32, 64, 64, 32)],
            "pools": [{"kernel": (2, 1), "stride": (2, 1), "padding": None} for _ in range(2)],
            "out": width,
        },
        "layers": 8 + number // 4 % 5 * 2,
        "block": {
            "feed_forward": {"in": width, "hidden": 4 * width, "dropout": dropout, "activation": "silu"},
            "attention": {"in": width, "heads": 8, "dropout": 0.1, "clip": 16, "with_bias": True},
            "convolution": {"channels": width, "kernel": 31, "dropout": 0.1, "norm": "layer"},
            "order": ["ff", "conv", "mhsa", "ff"],
            "scales": [0.5, 1.0, 1.0, 0.5],
        },
    }
    masks = {"every": 25, "time_width": 20, "feature_masks": 5, "feature_width": 16, "start_epoch": 11}
    return {"encoder": encoder, "labels": 184, "augmentation": masks}


def partial(name, alias, hashed, unhashed=None):
    return PartialImport(
        code_object_path=f"lab.models.{name}",
        unhashed_package_root="lab",
        import_as=alias,
        hashed_arguments=hashed,
        unhashed_arguments=unhashed or {},
    )


def config_of(number, options, *steps):
    data = {"audio": {"dim": 1, "dtype": "float32"}, "labels": {"dim": 184, "sparse": True}}
    code = [NonhashedCode("import resource\\n"), partial("build_model", "get_model", model_options(number)), *steps]
    return ReturnnConfig(
        {"extern_data": data, "batch_size": 3_600_000, "max_seqs": 60, "behavior_version": 21, **options},
        post_config={"backend": "torch", "torch_log_memory_usage": True, "watch_memory": True},
        python_epilog=[Collection(code)],
    )


def train(number, archives):
    peak, half = 1e-4 * (3 + number // 20), EPOCHS // 2
    rising = [peak * (epoch + 1) / half for epoch in range(half)]
    options = {
        "train": dataset(archives["train"], partition_epoch=10, seq_ordering="laplace:.1000"),
        "dev": dataset(archives["dev"], seq_ordering="sorted_reverse"),
        "eval_datasets": {"devtrain": dataset(archives["train"], fixed_random_subset=3000)},
        "optimizer": {"class": "adamw", "epsilon": 1e-16, "weight_decay": 1e-2},
        "learning_rates": rising + rising[::-1],
        "gradient_clip_norm": 1.0,
        "torch_amp": {"dtype": "bfloat16"},
    }
    config = config_of(number, options, partial("train_step", "train_step", {"loss_scales": {"ctc": 1.0}}))
    return ReturnnTrainingJob(config, num_epochs=EPOCHS, keep_epochs=CHECKPOINTS, time_rqmt=168, **TOOLS)


def forward(number, checkpoint, archive, step, output):
    callback = Import("lab.models.Collector", unhashed_package_root="lab", import_as="forward_callback")
    config = config_of(number, {"forward_data": dataset(archive, seq_ordering="sorted")}, step, callback)
    job = ReturnnForwardJobV2(model_checkpoint=checkpoint, returnn_config=config, output_files=[output], **TOOLS)
    return job.out_files[output]


def run(trainings):
    corpora = {name: given(f"{name}.xml.gz") for name in ("train", "dev", "test")}
    archives = {name: BlissToOggZipJob(corpus, **TOOLS).out_ogg_zip for name, corpus in corpora.items()}
    for number in range(trainings):
        training = train(number, archives)
        training.add_alias(f"conformer_{number}/training")
        step = partial("prior_step", "forward_step", {})
        prior = forward(number, training.out_checkpoints[EPOCHS], archives["train"], step, "prior.txt")
        for epoch in CHECKPOINTS:
            for name in ("dev", "test"):
                search = {"beam": 1024, "blank_penalty": 0.0, "prior_file": prior}
                step = partial("forward_step", "forward_step", search, {"threads": 4})
                pieces = forward(number, training.out_checkpoints[epoch], archives[name], step, "search.py")
                pieces.creator.add_alias(f"conformer_{number}/search_{epoch}_{name}")
                words = SearchBPEtoWordsJob(pieces).out_word_search_results
                guesses = SearchWordsToCTMJob(words, corpora[name]).out_ctm_file
                truth = CorpusToStmJob(corpora[name]).out_stm_path
                score = ScliteJob(ref=truth, hyp=guesses, sctk_binary_path=given("sctk"))
                tk.register_output(f"conformer_{number}/wer_{epoch}_{name}", score.out_wer)
"""
EDIT = ("FIRST_DROPOUT = 0.1", "FIRST_DROPOUT = 0.15")  # moves the first training and its 25 followers

CONFIG = "from lab.experiments import run\n\n\ndef main():\n    run({trainings})\n"

# The manager goes on after loading, so the graph is not torn down here. The commands do pay for their exit.
BUILD = """\
import hashlib, os
from sisyphus.job import created_jobs
from sisyphus.loader import config_manager

config_manager.load_configs()
facts = [(name, sorted({path.rel_path() for path in job._sis_inputs})) for name, job in sorted(created_jobs.items())]
configs = [job.returnn_config for job in created_jobs.values() if hasattr(job, "returnn_config")]
home = type(configs[0]).__module__.partition(".")[0]
print(len(facts), hashlib.sha256(repr(facts).encode()).hexdigest(), home, flush=True)
os._exit(0)
"""


class Step(NamedTuple):
    seconds: float
    megabytes: float
    status: int
    output: str


class WrongResult(Exception):
    """A step failed or gave a wrong answer, so its time means nothing."""


class Setups:
    """Runs steps in both setups. A step's time is the CPU time of its process, imports included."""

    def __init__(self, folder: Path, reference: str) -> None:
        self.folder = folder
        paths = [*filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)), reference]
        dropped = ("SIS_", "I6_SERIALIZATION_", "PYTHONDONTWRITEBYTECODE")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(dropped)}
        self.env.update(
            PYTHONPATH=os.pathsep.join(map(os.path.abspath, paths)),
            PYTHONPYCACHEPREFIX=str(folder / "bytecode"),  # nothing is written beside the sources
            PYTHONHASHSEED="0",
            OMP_NUM_THREADS="1",
        )

    def python(self, setup: str, *arguments: str) -> Step:
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen(
                [sys.executable, *arguments],
                cwd=self.folder / setup,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            timer = threading.Timer(STEP_TIMEOUT_S, process.kill)
            timer.start()
            try:
                _, status, usage = os.wait4(process.pid, 0)
            finally:
                timer.cancel()
            process.returncode = os.waitstatus_to_exitcode(status)
            log.seek(0)
            return Step(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, process.returncode, log.read())

    def command(self, name: str, *arguments: str, status: int = 0, says: str = "") -> Step:
        step = self.python("product", "-m", "i6_serialization", name, *arguments)
        if step.status != status or not re.search(says, step.output):
            raise WrongResult(
                f"{name} should give status {status} and {says!r}, not {step.status}:\n{step.output[-900:]}"
            )
        return step

    def build(self, setup: str, home: str) -> tuple[Step, int, str]:
        step = self.python(setup, "-c", BUILD)
        if step.status or not (found := re.search(rf"^(\d+) (\w{{64}}) {home}$", step.output, re.MULTILINE)):
            raise WrongResult(f"the {setup} graph was not built with the configs of {home}:\n{step.output[-900:]}")
        return step, int(found[1]), found[2]

    def write(self, setup: str, name: str, text: str) -> None:
        file = self.folder / setup / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        for stale in self.folder.glob(f"bytecode/**/{setup}/{Path(name).with_suffix('')}.*.pyc"):
            stale.unlink()

    def create(self) -> None:
        for setup in ("upstream", "product"):
            self.write(setup, "recipe/lab/__init__.py", "")
            self.write(setup, "recipe/lab/models.py", MODELS)
            self.write(setup, "recipe/lab/experiments.py", EXPERIMENTS)
        self.command("migrate", "--write", ".")

    def configure(self, trainings: int, settings: str = "") -> None:
        """Set the size of both graphs, and add ``settings`` to the product's settings.py."""
        for setup in ("upstream", "product"):
            self.write(setup, "config/__init__.py", CONFIG.format(trainings=trainings))
        self.write("upstream", "settings.py", SETTINGS)
        self.write("product", "settings.py", f"{SETTINGS}\n{settings}\n")
