"""Build the graph of the Sisyphus folder that this runs in, have its jobs write their configs, and load those.

    python -m tests.reference.job_configs RESULT.json [all | EARLIER_RESULT.json]

It takes one job of each kind, or all, or those of an earlier result. As in a real setup, the manager, each job, RETURNN
and its loader worker are processes that share nothing but files. They are forked from this one to import torch once.
No job has run before, so each variable is set to 7, and no job gets further than its first attempt to start a program.
"""

import gc
import gzip
import importlib
import json
import os
import pathlib
import pickle
import sys
import tempfile
import traceback
import types

from tests.reference import loaded_values, stand_ins

# Slow to import, and the same for both implementations.
LIBRARIES = ("h5py", "i6_models.assemblies.conformer", "librosa.filters", "returnn.frontend")
READ_BY_CONFIGS = {"lexicon_filtered.lst": "A a\n", "phoneme_vocab.txt": "{'a': 0}", "mean": "0", "std_dev": "1"}
UPSTREAM = (
    "i6_core.returnn.config",
    "i6_core.serialization.base",
    "i6_experiments.common.setups.returnn_pytorch.serialization",
    "i6_experiments.common.setups.serialization",
)


class Failed(Exception):
    pass


def in_child(function, *arguments):
    """Return what the function gives in a forked process."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            try:
                result = pickle.dumps((True, function(*arguments)))
            except BaseException:
                result = pickle.dumps((False, traceback.format_exc()))
            with open(writing, "wb") as pipe:
                pipe.write(result)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        succeeded, result = pickle.load(pipe)
    os.waitpid(child, 0)
    if not succeeded:
        raise Failed(result)
    return result


def stay_in(folder):
    """Recipes were written for their authors' machines. Keep them from starting programs and making folders here."""

    def refuse(event, arguments):
        if event == "subprocess.Popen" and (arguments[0] == "cf" or arguments[1][:2] == [sys.executable, "-c"]):
            return  # the setup's own cache manager, or upstream asking a fresh interpreter for its sys.path
        if event in ("subprocess.Popen", "os.system", "socket.connect", "socket.getaddrinfo"):
            raise PermissionError(f"{event} is not part of this test")
        if event == "os.mkdir":
            path = os.path.abspath(arguments[0])
            if (
                not path.startswith((folder, tempfile.gettempdir()))
                and "__pycache__" not in path
                and not os.path.isdir(path)
            ):
                raise PermissionError(f"{path} is outside the setup")

    sys.addaudithook(refuse)


# The manager


def held_by(roots, jobs_too=True):
    """Yield every object that the roots hold."""
    from sisyphus import Job

    seen, todo = set(), list(roots)
    while todo:
        value = todo.pop()
        if id(value) not in seen and (jobs_too or not isinstance(value, Job)):
            seen.add(id(value))
            yield value
            if not isinstance(value, type | types.ModuleType | types.FunctionType):
                todo += gc.get_referents(value)


def kind_of(job):
    """Return the job's class with the shape of its configs: their options, classes and imported names; or None."""
    from i6_core.returnn import ReturnnConfig

    candidates = [*vars(job).values(), *job._sis_kwargs.values()]
    configs = [value for value in candidates if isinstance(value, ReturnnConfig)]
    shape = set()
    for config in configs:
        shape.update(config.config, config.post_config)
    for value in held_by(configs, jobs_too=False):
        shape.add(type(value).__qualname__)
        if isinstance(value, type | types.FunctionType):
            shape.add(value.__qualname__)
        elif type(value).__name__.endswith("Import"):
            shape.add(getattr(value, "code_object", None))
    return (type(job).__name__, frozenset(shape)) if configs else None


def provide(path):
    """Make those results of other jobs that are needed to write and load a config."""
    from sisyphus import tk

    file = pathlib.Path(path.get_path())
    if not path.creator or os.path.lexists(file):
        return
    if isinstance(path, tk.Variable):
        file.parent.mkdir(parents=True, exist_ok=True)
        path.set(7)
    elif file.name in READ_BY_CONFIGS:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(READ_BY_CONFIGS[file.name])
    elif "returnn_common" in str(getattr(path.creator, "url", "")):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.symlink_to(os.path.abspath("recipe/returnn_common"))


def build(choice):
    """Build the graph, and set up the chosen jobs' folders."""
    from sisyphus import job
    from sisyphus.loader import config_manager

    config_manager.load_configs()
    jobs = dict(sorted(job.created_jobs.items()))
    classes = {type(value) for value in held_by(vars(each) for each in jobs.values())}
    graph = {
        "inputs": {name: sorted({path.rel_path() for path in each._sis_inputs}) for name, each in jobs.items()},
        "ours": sorted({c.__name__ for cls in classes for c in cls.__mro__ if c.__module__.startswith("i6_serial")}),
        "upstreams": sorted(cls.__name__ for cls in classes if cls.__module__ in UPSTREAM),
    }
    if choice in ("kinds", "all"):
        kinds = {name: kind for name, each in jobs.items() if (kind := kind_of(each))}
        graph["jobs_with_configs"] = len(kinds)
        chosen = kinds if choice == "all" else {kind: name for name, kind in kinds.items()}.values()
    else:
        chosen = jobs.keys() & json.loads(pathlib.Path(choice).read_text())["configs"].keys()
    folders = {}
    for name in sorted(chosen):
        for path in jobs[name]._sis_inputs:
            provide(path)
        try:
            jobs[name]._sis_setup_directory()
            folders[name] = os.path.abspath(jobs[name]._sis_path())
        except Exception:
            graph.setdefault("configs", {})[name] = {"error": "save: " + traceback.format_exc()}
    return graph, folders


# A job


def run_jobs(folders):
    """Return, for each job, the config files that it wrote, or the reason why there are none."""
    import sisyphus  # noqa: F401, I001  (it makes recipe/ importable)
    import i6_core.returnn.config
    import numpy

    numpy.set_printoptions(legacy="1.25")  # or upstream writes `np.float64(1.0)` without importing it
    i6_core.returnn.config.subprocess = types.SimpleNamespace(check_call=lambda black: None)
    return {name: in_child(run_job, folder) for name, folder in folders.items()}


def run_job(folder):
    error = "it wrote no config"
    try:
        with gzip.open(os.path.join(folder, "job.save")) as file:
            job = pickle.load(file)
        os.chdir(os.path.join(folder, "work"))
        getattr(job, "create_files" if hasattr(job, "create_files") else "run")()
    except Exception:  # most go on to look for a checkpoint or to start RETURNN
        error = traceback.format_exc()
    files = [path for path in sorted(pathlib.Path(folder).glob("*/*.config")) if path.read_bytes().startswith(b"#!")]
    return files, error


# RETURNN


def run_returnn(path):
    setup = os.getcwd()
    os.chdir(path.parent.parent / "work")
    return loaded_values.load(str(path), setup)


def loaded(path):
    try:
        found, sent = in_child(run_returnn, path)
    except Failed as error:
        return {"error": f"load: {error}"}
    if sent:
        try:
            found["worker"] = in_child(loaded_values.receive, *sent)
        except Failed as error:
            found["worker"] = str(error)
    return found


def main(result, choice="kinds"):
    for library in LIBRARIES:
        importlib.import_module(library)
    stand_ins.install()
    stay_in(os.getcwd())
    gc.freeze()  # or each child copies all of torch's objects when it collects garbage
    graph, folders = in_child(build, choice)
    configs = graph.setdefault("configs", {})
    for name, (files, error) in in_child(run_jobs, folders).items():
        configs[name] = loaded(files[0]) if files else {"error": f"write: {error}"}
    pathlib.Path(result).write_text(json.dumps(graph))


if __name__ == "__main__":
    main(*sys.argv[1:])
