"""Third pass: the imports and variables of one file, which clash neither with each other nor with its other code."""

from __future__ import annotations

import builtins
import itertools
import re
import sys
from collections.abc import Collection

from i6_serialization.emit.forms import is_identifier
from i6_serialization.emit.text.foreign_code import ForeignCode, Source
from i6_serialization.emit.text.layout import Brackets, import_lines, statement_lines
from i6_serialization.emit.text.literals import AS_BLACK
from i6_serialization.emit.text.sharing import SharedObjects
from i6_serialization.source.homes import look_up
from i6_serialization.source.search_path import roots_of

_SHORT_MODULE = 30
# RETURNN takes every global for an option, and any other package might have the name of one, as `learning_rates`.
_WELL_KNOWN = sys.stdlib_module_names | {"i6_models", "i6_serialization", "numpy", "pandas", "returnn", "torch"}


class Namespace:
    """Hands out the names of one file.

    ``targets`` are names that the file assigns, and ``reserved`` ones must stay undefined. Made-up names start with
    ``prefix``. In a config (``is_config``), only well-known libraries are imported under their own names.
    """

    def __init__(
        self,
        targets: Collection[str],
        foreign_code: ForeignCode | None = None,
        reserved: Collection[str] = (),
        prefix: str = "",
        shared: SharedObjects | None = None,
        *,
        is_config: bool = False,
    ) -> None:
        self.targets = frozenset(targets)
        self.foreign_code = foreign_code or ForeignCode()
        self.shared = shared
        self.has_arrays = False  # whether a NumPy array was written
        self._reserved = reserved
        self._prefix = prefix
        self._is_config = is_config
        self._given: dict[str, Source | None] = {}
        self._last_number: dict[str, int] = {}
        self._references: dict[Source, str] = {}
        self._imported: set[tuple[str, str, str]] = set()
        self._imports: list[tuple[str, str, str]] = []
        self._given_imports: list[str] = []
        self._searched = {"returnn"}  # whichever RETURNN runs the file must be the one that it imports
        self._roots: set[str] = set()
        self._new_roots: list[str] = []

    def is_bound(self, name: str) -> bool:
        """Tell whether the file defines ``name`` by other means than this namespace."""
        return name in self.targets or bool(self.foreign_code.bindings_of(name))

    def has_one_meaning(self, name: str) -> bool:
        """Tell whether all that binds ``name`` is one import, whose place then makes no difference."""
        bindings = self.foreign_code.bindings_of(name)
        return name not in self.targets and len(bindings) == 1 and None not in bindings

    def variable(self, hint: str, *, prefix: str | None = None) -> str:
        """Return a new name that resembles ``hint``."""
        base = re.sub(r"\W+", "_", hint, flags=re.ASCII).strip("_")[:40] or "value"
        base = (self._prefix if prefix is None else prefix) + base
        return self._claim(f"value_{base}" if base[0].isdigit() else base, None)

    def reference(self, module: str, qualname: str, *, is_loaded: bool = True) -> str:
        """Return an expression for ``qualname`` in ``module``, or for the module itself, and note the import.

        ``is_loaded`` is false if the recipe only names the module, and need not have imported it.
        """
        name, dot, rest = qualname.partition(".")
        if (module, name) not in self._references:
            self._references[module, name] = self._import(module, name, is_loaded)
        return self._references[module, name] + dot + rest

    def _import(self, module: str, name: str, is_loaded: bool) -> str:
        if module == "builtins" and name and not self.is_bound(name):
            return name
        self.need_path(module)
        parts = module.split(".")
        if not all(map(is_identifier, parts)):
            return f"{self.reference('importlib', 'import_module')}({AS_BLACK[str](module)}){'.' * bool(name)}{name}"
        # Classes read best by their name, and functions such as `torch.nn.functional.silu` with their module.
        is_class = name[:1].isupper()
        if is_class and self._is_free(name, (module, name)):
            self._given[name] = module, name
            self._note_import(module, name, name)
            return name
        prefers_module = is_class or not name or (name != parts[-1] and len(module) <= _SHORT_MODULE)
        if prefers_module and self._may_import_module(parts, is_loaded):
            self._given[parts[0]] = (parts[0], "")
            self._note_import(module, "", parts[0])
            return f"{module}.{name}" if name else module
        # With the prefix, because in a config any lower-case global may switch on an option of RETURNN.
        alias = self._claim(self._prefix + (name or module.replace(".", "_")), (module, name) if name else None)
        self._note_import(module, name, alias)
        return alias

    def _may_import_module(self, parts: list[str], is_loaded: bool) -> bool:
        """Tell whether ``import a.b`` is safe, and gives ``a.b``: a package may hold a function of that name too."""
        if self._is_config and parts[0] not in _WELL_KNOWN:
            return False
        if not self._is_free(parts[0], (parts[0], "")):
            return False
        if len(parts) == 1:
            return True
        if self._is_config and not is_loaded:  # the text must not follow what this process happens to have imported
            return False
        module = sys.modules.get(".".join(parts))
        return module is not None and look_up(parts[0], ".".join(parts[1:])) is module

    def _is_free(self, name: str, source: Source | None) -> bool:
        if name in self._given:
            return source is not None and self._given[name] == source
        if name in self.targets or name in self._reserved or hasattr(builtins, name) or not is_identifier(name):
            return False
        return self.foreign_code.bindings_of(name) <= ({source} if source else set())

    def _claim(self, base: str, source: Source | None) -> str:
        name = base
        while not self._is_free(name, source):
            self._last_number[base] = self._last_number.get(base, 1) + 1
            name = f"{base}_{self._last_number[base]}"
        self._given[name] = source
        return name

    def _note_import(self, module: str, name: str, alias: str) -> None:
        entry = (module, name, alias)
        if entry not in self._imported and not self.foreign_code.has_import(*entry):
            self._imported.add(entry)
            self._imports.append(entry)

    def add_import_text(self, statement: str) -> None:
        """Put an import that the user asked for among the others. Such imports keep their order."""
        self._given_imports += statement.splitlines()

    def need_path(self, module: str) -> None:
        """Make sure that ``module`` can be imported where the file runs."""
        package = module.partition(".")[0]
        if package not in self._searched:
            self._searched.add(package)
            for root in roots_of(package):
                self.need_folder(root)

    def need_folder(self, folder: str) -> None:
        """Put ``folder`` on ``sys.path``, unless the file has done so."""
        if folder not in self._roots and not self.foreign_code.has_on_path(folder):
            self._roots.add(folder)
            self._new_roots.append(folder)

    def take_imports(self) -> str:
        """Return the imports and ``sys.path`` lines that are due since the last call."""
        paths = self._take_path_lines()
        imports, self._imports = self._imports, []
        standard = [entry for entry in imports if entry[0].partition(".")[0] in sys.stdlib_module_names]
        others, self._given_imports = self._given_imports + import_block(set(imports).difference(standard)), []
        blocks = (import_block(standard), paths, others)
        return "\n".join("".join(f"{line}\n" for line in block) for block in blocks if block)

    def _take_path_lines(self) -> list[str]:
        if not self._new_roots:
            return []
        path = f"{self.reference('sys', '')}.path"
        folders, self._new_roots = [str(AS_BLACK[str](root)) for root in self._new_roots], []
        if self.foreign_code.sets_path:  # the file's own choice, such as a local copy of a package, comes first
            calls = [Brackets(f"{path}.append(", [folder]) for folder in folders]
        else:
            calls = [Brackets(f"{path}.insert(", ["0", folder]) for folder in reversed(folders)]
        return [line for call in calls for line in statement_lines("", call)]

    def with_imports(self, text: str) -> str:
        """Return ``text`` below the imports that are due."""
        imports = self.take_imports()
        return imports + gap_after_imports(text) + text if imports else text


def gap_after_imports(text: str) -> str:
    """Return the blank lines between imports and ``text``."""
    return "\n\n" if text.startswith("def ") else "\n" if text[:1].strip() else ""


def import_block(imports: Collection[tuple[str, str, str]]) -> list[str]:
    """Return sorted statements for (module, name, alias) entries; an empty name stands for the module."""
    modules = sorted(entry for entry in imports if not entry[1])
    names = itertools.groupby(sorted(entry for entry in imports if entry[1]), key=lambda entry: entry[0])
    lines = [line for module, _, alias in modules for line in import_lines(module, [("", alias)])]
    return lines + [line for module, entries in names for line in import_lines(module, [e[1:] for e in entries])]
