"""Imports what a config names, as far as that can be judged before its jobs have run."""

from __future__ import annotations

import contextlib
import importlib
import importlib.machinery
import os
import pkgutil
import sys
import threading
import types
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from i6_serialization.analysis.checks.problems import UNCHECKED, suggestion
from i6_serialization.source.homes import has_module, import_roots

_path_lock = threading.RLock()


class Found(NamedTuple):
    """An import's result: a ``value``, or the ``code`` and ``message`` of a problem or of a note."""

    value: Any = None
    code: str = ""
    message: str = ""

    @property
    def is_unchecked(self) -> bool:
        """Whether it cannot be told here what the import gives."""
        return self.code == UNCHECKED


class Importer:
    """Imports for the configs that add the same ``folders`` to ``sys.path``; ``None`` is an unknown folder.

    With ``has_own_returnn``, the job runs another RETURNN than is imported here, which may be a fork with other names.
    """

    def __init__(self, folders: Sequence[str | None], *, has_own_returnn: bool = False) -> None:
        self._has_own_returnn = has_own_returnn
        self._folders = [folder for folder in folders if folder and os.path.isdir(folder)]
        self._awaited = [folder or "" for folder in folders if folder not in self._folders]
        self._found: dict[tuple[str, str], Found] = {}

    def find(self, module: str, qualname: str = "") -> Found:
        """Return what ``from module import qualname`` gives, or the module itself."""
        if (module, qualname) not in self._found:
            self._found[module, qualname] = self._attribute(module, qualname) if qualname else self._module(module)
        return self._found[module, qualname]

    def _attribute(self, module: str, qualname: str) -> Found:
        outer, _, name = qualname.rpartition(".")
        owner = self.find(module, outer)
        if owner.value is None:
            return owner
        try:
            return Found(getattr(owner.value, name))
        except AttributeError:
            pass
        except Exception as error:  # a lazy module needs something that is not here
            return Found(None, UNCHECKED, f"{module}.{qualname} was not checked, as it raises {type(error).__name__}.")
        inner = _submodules(owner.value)
        if name in inner and not outer:
            return self.find(f"{module}.{name}")
        advice = suggestion(name, [*dir(owner.value), *inner], "correct the name.")
        return self._unresolved(module, f"{module}{outer and '.'}{outer} has no {name!r}", advice)

    def _unresolved(self, lacking: str, fault: str, advice: str) -> Found:
        """Return the finding for an import that fails, as the module ``lacking`` is absent or lacks a name."""
        if self._has_own_returnn and lacking.partition(".")[0] == "returnn":
            doubt = "but the job runs its own RETURNN, so this was not checked. `check --load` uses that one"
            return Found(None, UNCHECKED, f"{fault} here, {doubt}.")
        return Found(None, "unresolved-import", f"{fault}; {advice}")

    def _module(self, module: str) -> Found:
        package = module.partition(".")[0]
        with _path_lock:
            if not self._is_same_as_in_job(package):
                return self._undecided(f"imports from {package} were not checked", package)
            try:
                with self._searching():
                    return Found(importlib.import_module(module))
            except (Exception, SystemExit) as error:
                return self._failure(module, error)

    def _undecided(self, what: str, package: str) -> Found:
        """Return the note for a package of which the job may get another version than there is here."""
        if not self._awaited:
            reason = f"the config's sys.path has another {package} than the recipe has imported"
        elif all(self._awaited):
            reason = "a folder on the config's sys.path does not exist yet. Check again once it does"
        else:
            reason = "only running the config tells what it adds to sys.path. `check --load` does that"
        return Found(None, UNCHECKED, f"{what}: {reason}.")

    def _is_same_as_in_job(self, package: str) -> bool:
        """Tell whether importing ``package`` here gives what the job will get."""
        if package in sys.stdlib_module_names:
            return True
        if any(package in folder.split(os.sep) for folder in self._awaited):
            return False
        for folder in self._folders:
            spec = importlib.machinery.PathFinder.find_spec(package, [folder])
            if spec and spec.origin:
                loaded = getattr(sys.modules.get(package), "__file__", None)
                return not loaded or os.path.realpath(loaded) == os.path.realpath(spec.origin)
        # A repository that is yet to be cloned may well hold another version of an installed package.
        return not self._awaited or (has_module(package) and bool(import_roots(package)))

    @contextlib.contextmanager
    def _searching(self) -> Iterator[None]:
        """Import from the config's folders. Packages that only they offer are then forgotten: others may differ."""
        before = set(sys.modules)
        added = [folder for folder in self._folders if folder not in sys.path]
        sys.path[:0] = added
        try:
            yield
        finally:
            sys.path[:] = [folder for folder in sys.path if folder not in added]
            new = [name for name in list(sys.modules) if name not in before] if added else []
            # RETURNN has lazy modules, which would import TensorFlow and more when they are looked at.
            packages = [name for name in new if "." not in name and type(sys.modules[name]) is types.ModuleType]
            from_added = {name for name in packages if not set(import_roots(name)).isdisjoint(added)}
            for name in new:
                if name.partition(".")[0] in from_added:
                    del sys.modules[name]

    def _failure(self, module: str, error: BaseException) -> Found:
        name = error.name if isinstance(error, ImportError) and error.name else ""
        package = name.partition(".")[0]
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{name}."):
            return self._not_found(name)
        if package and not self._is_same_as_in_job(package):
            return self._undecided(f"{module} was not checked, as it imports {package}", package)
        is_of_own_returnn = self._has_own_returnn and package == "returnn"
        if isinstance(error, ModuleNotFoundError) and name == package != "" and not is_of_own_returnn:
            return missing_package(name)
        reason = f"{type(error).__name__}: {error}".partition("\n")[0]
        return self._unresolved(name, f"importing {module} fails ({reason})", "mend that module.")

    def _not_found(self, module: str) -> Found:
        parent, _, name = module.rpartition(".")
        if not parent:
            known = [*sys.modules, *(found.name for found in pkgutil.iter_modules([*self._folders, *sys.path]))]
            advice = suggestion(name, known, "correct the path, or add its folder with ExternalImport.")
        else:
            advice = suggestion(name, _submodules(self.find(parent).value), "correct the path.")
        return self._unresolved(module, f"there is no module {module!r}", advice)


def missing_package(package: str) -> Found:
    """Return the finding for a package that code imports, and that may be installed only where jobs run."""
    return Found(
        None,
        "missing-package",
        f"the package {package!r} is not installed here, so what needs it was not checked. "
        "Install it, or silence this code if the job's environment has it.",
    )


def _submodules(package: Any) -> list[str]:
    if not isinstance(package, types.ModuleType):
        return []
    entries = [entry for folder in vars(package).get("__path__", ()) for entry in _listing(folder)]
    return [entry.partition(".")[0] for entry in entries if entry.endswith((".py", ".so")) or "." not in entry]


def _listing(folder: str) -> list[str]:
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []
