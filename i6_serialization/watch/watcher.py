"""Records the definitions that an experiment's imports reach."""

from __future__ import annotations

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from i6_serialization.watch.effects import effects_of
from i6_serialization.watch.names import Module, Names, Target, Trail
from i6_serialization.watch.record import KEY_LENGTH, Definition
from i6_serialization.watch.source_file import SourceFile, Statement, nodes_of
from i6_serialization.watch.syntax import Fragment, Reference, Summary

# These find code by a name that is known only when they run.
_DYNAMIC = re.compile(
    r"(?:__import__|eval|exec|sys\.modules|runpy|pydoc\.locate|pkgutil\.resolve_name"
    r"|importlib\.(?:import_module|__import__|util\.spec_from_file_location))(?![^.])"
)

_HASH_METHOD = "_sis_hash"  # is edited in order to keep a hash, and runs in no job


class Imported(NamedTuple):
    """Something that a config imports."""

    module: str
    qualname: str  # empty for the whole module
    alias: str = ""
    is_value: bool = False  # a function or class that was given as it is; a library's then needs no record
    only_methods: bool = False  # of a class and its bases


@dataclasses.dataclass(eq=False)
class _Draft:
    name: str
    module: Module | None = None
    digest: str = ""
    uses: list[tuple[_Draft | None, str]] = dataclasses.field(default_factory=list)
    members: list[_Draft] = dataclasses.field(default_factory=list)
    trail: Trail = dataclasses.field(default_factory=Trail)
    key: str = ""

    def below(self) -> list[_Draft]:
        return [*(draft for draft, _ in self.uses if draft), *self.members]


class Watcher:
    """Follows imports by reading source. Each file is parsed once, so make a new watcher after an edit."""

    def __init__(self) -> None:
        self.definitions: dict[str, Definition] = {}
        self.paths: dict[str, str] = {}  # by key, where the file is on this machine
        self._files: dict[str, SourceFile | str] = {}
        self._graphs: dict[tuple[str, ...], _Graph] = {}
        self._keys: dict[tuple[frozenset[Imported], tuple[str, ...]], str] = {}
        self._faults: set[str] = set()
        self._missing_packages: set[str] = set()

    def record(self, imports: Iterable[Imported], folders: Sequence[str] = ()) -> str:
        """Add an experiment's code to `definitions` and return its key; nothing if there is nothing to watch.

        Args:
            imports: What its config imports.
            folders: What the config puts before the recipe's search path, in the order of the search.
        """
        request = wanted, first = frozenset(imports), tuple(folders)
        if request not in self._keys:
            if first not in self._graphs:
                self._graphs[first] = _Graph(Names(first, self._files))
            experiment, reached = self._graphs[first].experiment(sorted(wanted))
            for draft in reached:
                self._faults.update(draft.trail.faults)
                self._missing_packages |= draft.trail.missing_packages
            if experiment.members:
                for component in _components(experiment):
                    self._seal(component)
            self._keys[request] = experiment.key
        return self._keys[request]

    def notes(self) -> list[str]:
        """Say what could not be followed."""
        notes = [f"code could not be followed: {fault}" for fault in sorted(self._faults)]
        if self._missing_packages:
            packages = ", ".join(sorted(self._missing_packages))
            notes.append(f"code could not be followed into packages that are not found here: {packages}")
        return notes

    def _seal(self, component: list[_Draft]) -> None:
        """Give keys to definitions that reach each other."""
        whole = sha256(repr(sorted(map(_definition, component))).encode()).hexdigest()
        for draft in component:
            draft.key = sha256(f"{whole} {draft.name!r}".encode()).hexdigest()[:KEY_LENGTH]
        for draft in component:
            self.definitions[draft.key] = _definition(draft)
            if draft.module and draft.module.source:
                self.paths[draft.key] = draft.module.source.path


def _definition(draft: _Draft) -> Definition:
    """Return the record; in it, a definition that has no key yet stands by its name."""
    uses = tuple(f"@{used.key or used.name}{rest}" if used else rest for used, rest in draft.uses)
    members = tuple(member.key or member.name for member in sorted(draft.members, key=lambda member: member.name))
    return Definition(draft.name, draft.module.file if draft.module else "", draft.digest, uses, members)


def _without_use_of(owner: _Draft, method: _Draft) -> _Draft:
    """Return a method that no longer reaches its whole class, fields and all, by naming it."""
    if all(used is not owner for used, _ in method.uses):
        return method
    uses = [(None, f"self{rest}") if used is owner else (used, rest) for used, rest in method.uses]
    return dataclasses.replace(method, uses=uses, key="")


def _components(start: _Draft) -> Iterator[list[_Draft]]:
    """Yield the strongly connected components that have no keys, inner ones first (the path-based algorithm)."""
    open_drafts, places, boundaries = [start], {start: 0}, [0]
    frames = [(start, iter(start.below()))]
    while frames:
        for draft in frames[-1][1]:
            if draft.key:
                continue
            if draft not in places:
                places[draft] = len(open_drafts)
                boundaries.append(len(open_drafts))
                open_drafts.append(draft)
                frames.append((draft, iter(draft.below())))
                break
            while boundaries[-1] > places[draft]:
                boundaries.pop()
        else:
            if boundaries[-1] == places[frames.pop()[0]]:
                yield open_drafts[boundaries[-1] :]
                del open_drafts[boundaries.pop() :]


class _Graph:
    """The definitions that were reached under one search path."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._drafts: dict[object, _Draft] = {}
        self._unread: dict[_Draft, Target] = {}
        self._effects: dict[Module, dict[Target, list[Statement]]] = {}
        self._loads: dict[Module, list[Module]] = {}

    def experiment(self, imports: list[Imported]) -> tuple[_Draft, list[_Draft]]:
        """Return an experiment's draft, and all that it reaches."""
        own = [each for each in imports if not each.is_value or self._names.module(each.module)]
        members = (self._methods(each) if each.only_methods else [self._import(each)] for each in own)
        experiment = _Draft("", members=list(dict.fromkeys(itertools.chain.from_iterable(members))))
        reached: dict[_Draft, None] = {}
        loaded: set[Module] = set()
        waiting: list[tuple[Module, Target]] = []
        pending = list(experiment.members)
        while pending:
            draft = pending.pop()
            if draft not in reached:
                reached[draft] = None
                self._read(draft)
                pending += draft.below()
                for module in self._newly_loaded(draft.trail.modules, loaded):
                    waiting += [(module, target) for target in self._effects[module]]
            if not pending:
                due = {each: None for each in waiting if each[1].module is None or self._drafts.get(each[1]) in reached}
                waiting = [each for each in waiting if each not in due]
                pending = [self._effect(module, target) for module, target in due]
                experiment.members += pending
        return experiment, list(reached)

    def _newly_loaded(self, modules: Iterable[Module], loaded: set[Module]) -> Iterator[Module]:
        """Yield the modules, their packages, and all that those import."""
        pending = list(modules)
        while pending:
            module = pending.pop()
            if module in loaded:
                continue
            loaded.add(module)
            if module not in self._effects:
                self._effects[module] = effects_of(module, self._names)
                package = self._names.module(module.name.rpartition(".")[0])
                self._loads[module] = [*filter(None, [package]), *self._imported_in(module, "")]
            yield module
            pending += self._loads[module]

    def _imported_in(self, module: Module, name: str) -> Iterator[Module]:
        """Yield the modules that a global imports; without a ``name``, those of the top level."""
        for reference in module.source.imports[name] if module.source else ():
            path = self._names.absolute(module, reference.module)
            yield from filter(None, map(self._names.module, (path, ".".join([path, *reference.names]))))

    def _import(self, imported: Imported) -> _Draft:
        path = ".".join(filter(None, [imported.module, imported.qualname]))
        name = f"{path} as {imported.alias}" if imported.alias else path
        if name not in self._drafts:
            draft = self._drafts[name] = _Draft(name)
            module = self._names.module(imported.module)
            if module and "<locals>" in imported.qualname:
                draft.uses.append((self._local(module, imported.qualname), ""))
            else:
                names = () if imported.qualname in ("", "*") else tuple(imported.qualname.split("."))
                self._fill(draft, Summary("", (Reference(imported.module, names),)))
        return self._drafts[name]

    def _methods(self, imported: Imported) -> Iterator[_Draft]:
        home = self._names.module(imported.module)
        for module, source, name in self._names.lineage(home, imported.qualname) if home else ():
            if source.methods_of(name).keys() - {_HASH_METHOD}:
                draft = self._draft_of(module, name)
                self._read(draft)
                methods = (method for method in draft.members if not method.name.endswith(f".{_HASH_METHOD}"))
                yield from (_without_use_of(draft, method) for method in methods)

    def _local(self, module: Module, qualname: str) -> _Draft:
        draft = _Draft(f"{module.name}.{qualname}", module)
        if summary := module.source and module.source.local_summary(qualname):
            self._fill(draft, summary)
        else:
            draft.trail.faults[module.fault or f"{module.file} does not define {qualname}"] = None
        return draft

    def _effect(self, module: Module, target: Target) -> _Draft:
        if (module, target) not in self._drafts:
            is_near = target.module is None or target.module is module
            changed = target.name if is_near else self._drafts[target].name
            draft = self._drafts[module, target] = _Draft(f"{module.name}.<changes to {changed}>", module)
            nodes = nodes_of(self._effects[module][target])
            self._fill(draft, Fragment(nodes).summary(nodes))
        return self._drafts[module, target]

    def _draft_of(self, module: Module, name: str) -> _Draft:
        target = Target(module, name)
        if target not in self._drafts:
            self._drafts[target] = _Draft(f"{module.name}.{name}" if name else module.name, module)
            self._unread[self._drafts[target]] = target
        return self._drafts[target]

    def _read(self, draft: _Draft) -> None:
        module, name, _ = self._unread.pop(draft, Target(None, ""))
        if module and not name:
            self._read_module(draft, module)
        elif module and module.source:
            for method, summary in module.source.summaries(name).items():
                if method:
                    draft.members.append(_Draft(f"{draft.name}.{method}", module))
                self._fill(draft.members[-1] if method else draft, summary)
            draft.trail.modules.update(dict.fromkeys(self._imported_in(module, name)))

    def _read_module(self, draft: _Draft, module: Module) -> None:
        """A module that is used as a value, as in ``getattr(layers, name)``, may give any of its names."""
        watched = f"all of {module.file} is watched" + " but not its submodules" * bool(module.folders)
        draft.trail.faults[f"{module.name} is used as a whole, so {watched}"] = None
        if module.source is None:
            return
        stars = [star.imported._replace(names=()) for star in module.source.stars if star.imported]
        for reference in [*(Reference("", (name,)) for name in module.source.bindings), *stars]:
            for other, name, _ in self._names.resolve(module, reference, draft.trail):
                if other and (name or reference.module or module.folders):
                    draft.members.append(self._draft_of(other, name))
        draft.members = list(dict.fromkeys(draft.members))

    def _fill(self, draft: _Draft, summary: Summary) -> None:
        draft.digest = summary.digest
        if draft.module:
            draft.trail.modules[draft.module] = None
        for reference in summary.references:
            for module, name, attributes in self._names.resolve(draft.module, reference, draft.trail):
                if module:
                    if "__subclasses__" in attributes:
                        draft.trail.faults[f"what {draft.name} finds with __subclasses__ is not watched"] = None
                    draft.uses.append((self._draft_of(module, name), "".join(f".{each}" for each in attributes)))
                    continue
                draft.uses.append((None, re.sub(r"[^\w.-]", "?", name)))
                if draft.module and (dynamic := _DYNAMIC.match(name)):
                    draft.trail.faults[f"what {draft.name} finds with {dynamic[0]} is not watched"] = None
                elif draft.module and name == "globals":
                    draft.uses.append((self._draft_of(draft.module, ""), ""))
