"""A script that loads config files as RETURNN does, each in a fork of its own, for `loading`.

The job's Python runs it, so it needs only RETURNN and the standard library of Python 3.8. It reads one request from
each line of its input, and answers each with one line of JSON.
"""

from __future__ import annotations

import contextlib
import faulthandler
import importlib
import importlib.machinery
import json
import os
import pickle
import re
import runpy
import select
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_WORK_IS_KEPT = "check --load changes nothing in Sisyphus's work folder"

Json = Any


def main(returnn_root: str) -> None:
    """Import RETURNN, say whether that worked, and serve."""
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    sys.path[:] = [entry for entry in sys.path if entry != _HERE]
    if returnn_root:
        sys.path.insert(0, returnn_root)  # as for its rnn.py
    try:
        importlib.import_module("returnn.__main__")
    except Exception as error:
        print(json.dumps({"error": _summary(error)}), file=answers)
        return
    print("{}", file=answers)
    server = Server()
    for line in requests:
        print(json.dumps(server.answer(json.loads(line))), file=answers)


class Server:
    """Keeps the installed modules that configs have imported, so that torch is imported once and not for each."""

    def __init__(self) -> None:
        self.search_path = list(sys.path)
        self.of_returnn = set(sys.modules)
        self.tried: set[str] = set()
        self.changed_paths = runpy.run_path(os.path.join(_HERE, "changes.py"))["changed_paths"]
        self.gaps = runpy.run_path(os.path.join(_HERE, "gaps.py"))["Gaps"]

    def answer(self, request: Json) -> Json:
        """Load a config in one fork, and unpickle it in another, which has not run it."""
        loaded = _in_fork(lambda: self._load(request), request)
        if request["shares_imports"]:
            self._import(loaded.pop("imported", []))
        if loaded.get("is_pickled") and not loaded.get("is_shadowed"):
            loaded.update(_in_fork(lambda: self._unpickle(request, loaded), request))
            if "error" in loaded:
                loaded["step"] = "unpickle"
        return loaded

    def _import(self, modules: list[str]) -> None:
        for name in modules:
            if name not in self.tried:
                self.tried.add(name)
                with contextlib.suppress(Exception, SystemExit):
                    importlib.import_module(name)

    def _enter(self, request: Json) -> None:
        def guard(event: str, arguments: tuple[Any, ...]) -> None:
            if any(f"{path}/".startswith(request["kept"]) for path in self.changed_paths(event, arguments)):
                raise PermissionError(_WORK_IS_KEPT)

        os.chdir(os.path.join(request["folder"], "work"))
        sys.argv[:] = ["rnn.py", request["file"]]
        if request["kept"]:
            sys.addaudithook(guard)

    def _load(self, request: Json) -> Json:
        self._enter(request)
        known = set(sys.modules)
        rnn = sys.modules["returnn.__main__"]
        gaps = self.gaps(request, _WORK_IS_KEPT)
        result: Json = {"step": "load"}
        try:
            with gaps.skipping(importlib.import_module("returnn.util.basic")):
                rnn.init_config(command_line_options=[request["file"]])
            if os.path.isfile(os.path.join(os.path.dirname(request["file"]), "networks", "__init__.py")):
                gaps.import_networks()
            if _starts_workers(rnn.config, request["file"]):
                result["step"] = "pickle"
                _pickle(rnn.config, request, result)
        except BaseException as error:
            result.update(_failure(error, request["file"]))
        new = [name for name in list(sys.modules) if name not in known]
        result.update(skipped=gaps.reasons(), path=[os.fspath(entry) for entry in sys.path])
        result.update(environment=dict(os.environ), imported=self._installed(new))
        result["is_shadowed"] = self._is_shadowed(known - self.of_returnn)
        return result

    def _unpickle(self, request: Json, loaded: Json) -> Json:
        self._enter(request)
        sys.path[:] = loaded["path"]  # multiprocessing hands these on to a spawned process
        os.environ.update(loaded["environment"])
        try:
            with open(os.path.join(request["folder"], "config.pickle"), "rb") as file:
                pickle.load(file)
        except BaseException as error:
            return _failure(error, request["file"])
        return {}

    def _installed(self, names: list[str]) -> list[str]:
        def is_installed(package: str) -> bool:
            module = sys.modules.get(package)
            file = type(module) is type(sys) and vars(module).get("__file__")  # RETURNN has proxies there
            homes = (os.path.join(entry, package) for entry in self.search_path)
            return isinstance(file, str) and any(file.startswith(home) for home in homes)

        packages = set(filter(is_installed, {name.partition(".")[0] for name in names}))
        return [name for name in names if name.partition(".")[0] in packages]

    def _is_shadowed(self, shared: set[str]) -> bool:
        """Tell whether the config's own folders have a package that was imported for an earlier config."""
        added = [os.fspath(entry) for entry in sys.path if entry not in self.search_path]
        specs = (importlib.machinery.PathFinder.find_spec(name, added) for name in shared if "." not in name)
        return any(spec and spec.origin for spec in specs)


def _starts_workers(config: Any, file: str) -> bool:
    if not hasattr(sys.modules["returnn.config"], "SubProcCopyGlobalConfigPreInitFunc"):
        return False  # an older RETURNN does not hand its config on
    with open(file, encoding="utf-8") as stream:
        if "MultiProcDataset" in stream.read():
            return True
    options = config.typed_dict
    is_for_tensorflow = any(map(options.get, ("use_tensorflow", "network", "get_network")))
    is_for_torch = options["backend"] == "torch" if options.get("backend") else not is_for_tensorflow
    return is_for_torch and bool((options.get("torch_dataloader_opts") or {}).get("num_workers", 1))


def _pickle(config: Any, request: Json, result: Json) -> None:
    try:
        data = pickle.dumps(config)
    except Exception:
        result["option"] = _unpicklable_option(config)
        raise
    with open(os.path.join(request["folder"], "config.pickle"), "wb") as file:
        file.write(data)
    result["is_pickled"] = True


def _unpicklable_option(config: Any) -> str:
    for name, value in list(config.typed_dict.items()):
        config.typed_dict.clear()
        config.typed_dict[name] = value
        try:
            pickle.dumps(config)
        except Exception:
            return str(name)
    return ""


def _summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip().partition("\n")[0][:400]


def _failure(error: BaseException, file: str) -> Json:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == file]
    failure = {"error": _summary(error), "line": lines[-1] if lines else None}
    if isinstance(error, SyntaxError) and error.filename == file:
        failure["line"] = error.lineno
    elif isinstance(error, ModuleNotFoundError):
        failure["module"] = error.name
    files = [frame for frame in frames if frame.filename != __file__ and not frame.filename.startswith("<")]
    if files and files[-1].filename != file and (lines or f"{os.sep}networks{os.sep}" in files[-1].filename):
        failure["raised_at"] = f"{files[-1].filename}:{files[-1].lineno}"
    return failure


def _in_fork(work: Callable[[], Json], request: Json) -> Json:
    """Return the result of ``work``, or tell of its hang or crash."""
    result_file, stack_file = (os.path.join(request["folder"], name) for name in ("result.json", "stack.txt"))
    with contextlib.suppress(FileNotFoundError):
        os.remove(result_file)
    has_ended, is_alive = os.pipe()
    child = os.fork()
    if not child:
        try:
            stack = os.open(stack_file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            faulthandler.enable(stack)
            faulthandler.dump_traceback_later(request["seconds"], file=stack, exit=True)
            text = json.dumps(work(), default=str)
            with open(result_file, "w") as file:
                file.write(text)
            os.write(is_alive, b".")
        finally:
            os._exit(0)
    os.close(is_alive)
    # A program that the config has started may keep the pipe open after a crash.
    if not select.select([has_ended], [], [], request["seconds"] + 5)[0]:
        os.kill(child, signal.SIGKILL)
    os.close(has_ended)
    _, status = os.waitpid(child, 0)
    with contextlib.suppress(FileNotFoundError), open(result_file) as file:
        return json.load(file)
    with open(stack_file, errors="replace") as file:
        return _abrupt_end(status, file.read(), request)


def _abrupt_end(status: int, stack: str, request: Json) -> Json:
    line = re.search(re.escape(os.path.basename(request["file"])) + r'", line (\d+)', stack)
    is_hung = stack.startswith("Timeout")
    if is_hung:
        error = f"it does not end within {request['seconds']:g} seconds"
    elif os.WIFSIGNALED(status):
        error = f"Python crashes with {signal.Signals(os.WTERMSIG(status)).name}"
    else:
        error = f"Python ends abruptly with the status {os.WEXITSTATUS(status)}"
    return {"step": "load", "error": error, "line": line and int(line[1]), "is_hung": is_hung}


if __name__ == "__main__":
    main(sys.argv[1])
