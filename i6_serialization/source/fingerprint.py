"""A function's own logic as a digest, and the outside values that it refers to.

The digest rests on the syntax tree in an encoding of our own, because bytecode and ``ast.dump`` change with the
Python version. Job ids rest on every line here.
"""

from __future__ import annotations

import ast
import dis
import functools
import weakref
from dataclasses import dataclass
from hashlib import sha256
from types import CodeType, FunctionType
from typing import Any, Literal, NamedTuple

from i6_serialization.source.locate import Site, codes_within, locate
from i6_serialization.source.scopes import Scope, attribute_chain, bound_name, parameters_of, string_parts, walk

_IGNORED_FIELDS = frozenset({"annotation", "is_lazy", "kind", "returns", "simple", "type_comment", "type_params"})
_SEES_LOCAL_NAMES = frozenset({"dir", "eval", "exec", "locals", "vars"})
_ADDING_METHODS = frozenset({"add", "append", "extend", "update"})
# What reads the notes that Python keeps on a definition, and that count only for such a reader.
_NOTE_READERS = {
    "__annotations__": {".__annotations__", ".get_annotations", ".get_type_hints", "get_annotations", "get_type_hints"},
    "__doc__": {".__doc__", ".getdoc", "getdoc"},
    "__match_args__": {".__match_args__"},
    "__required_keys__": {".__required_keys__", ".__optional_keys__"},
    "__slots__": {".__slots__"},
}


class Reference(NamedTuple):
    """A value from outside the function, such as the global ``a`` with the attributes of ``a.b.c``."""

    kind: Literal["global", "closure", "import"]
    name: str  # of the variable, or of the module, with the dots of a relative import
    attributes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fingerprint:
    """What a function does, apart from the values of its defaults and references."""

    digest: str
    references: tuple[Reference, ...]
    only_written: frozenset[str] = frozenset()  # variables and attributes that it adds to but never reads
    notes_read: tuple[str, ...] = ()  # such as "__doc__", if it asks for a docstring
    strings: tuple[str, ...] = ()  # its string literals

    @functools.cached_property
    def looks_up_globals(self) -> bool:
        """Whether it may reach globals that its text does not name."""
        return any(
            name in ("eval", "exec", "globals") or (name, *attributes[:1]) == ("sys", "modules")
            for _, name, attributes in self.references
        )

    @functools.cached_property
    def uses_only_names(self) -> bool:
        """Whether it takes nothing from outside but the values of plain names."""
        return not (self.notes_read or self.looks_up_globals or any(each.attributes for each in self.references))


class _Token(str):
    """Output of the encoder, as opposed to a string in the tree."""


_fingerprints: weakref.WeakKeyDictionary[Site, Fingerprint] = weakref.WeakKeyDictionary()


def fingerprint_of(func: FunctionType) -> Fingerprint:
    """Return a fingerprint that ignores comments, docstrings, annotations, layout and the names of variables.

    >>> fingerprint_of(lambda x, /: [a + 1 for a in x]) == fingerprint_of(lambda y, /: [(b + 1) for b in y])
    True
    """
    site = locate(func)
    if (fingerprint := _fingerprints.get(site)) is None:
        fingerprint = _fingerprints[site] = _Encoder(site).fingerprint()
    return fingerprint


class _Encoder:
    def __init__(self, site: Site) -> None:
        self.root: Any = site.node
        self.scopes = site.file.scopes
        self.numbers: dict[tuple[Scope, str], int] = {}
        self.references: dict[Reference, None] = {}
        self.imports: dict[tuple[Scope, str], list[Reference]] = {}
        self.uses: list[tuple[Scope, str, tuple[str, ...]]] = []
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.strings: list[str] = []
        self.write_only_nodes: set[ast.AST] = set()
        self.chains: dict[ast.AST, tuple[str, ...]] = {}
        self.called_by_position: set[ast.AST] = set()
        self.keeps_local_names = any(
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Name)
            and node.func.id in _SEES_LOCAL_NAMES
            and not (node.args and node.func.id in ("dir", "vars"))
            for node in walk(self.root)
        )

    def fingerprint(self) -> Fingerprint:
        tokens: list[str] = []
        stack: list[Any] = [self.root]
        while stack:
            item = stack.pop()
            if isinstance(item, _Token):
                tokens.append(item)
            elif isinstance(item, list):
                stack += [_Token("]"), *reversed([entry for entry in item if not self._is_idle(entry)]), _Token("[")]
            elif isinstance(item, ast.AST):
                kind, fields = self._normalised(item)
                stack.append(_Token(")"))
                for name, value in sorted(fields.items(), reverse=True):
                    # Empty fields are left out, so that those of a later Python move no digest.
                    if name not in _IGNORED_FIELDS and value is not None and value != []:
                        stack += [value, _Token(f"{name}=")]
                tokens.append(f"{kind}(")
            else:
                tokens.append(_constant(item))
        for owner, name, attributes in self.uses:
            for module in self.imports.get((owner, name), ()):
                self.references[module._replace(attributes=module.attributes + attributes)] = None
        digest = sha256(" ".join(tokens).encode()).hexdigest()
        only_written = frozenset(self.written - self.read)
        return Fingerprint(digest, tuple(self.references), only_written, self._notes_read(), tuple(self.strings))

    def _notes_read(self) -> tuple[str, ...]:
        read = self.read | {reference.attributes[0] for reference in self.references if reference.attributes}
        if ".type" in read and not read.isdisjoint({"fields", ".fields", ".__dataclass_fields__"}):
            read.add(".__annotations__")
        return tuple(note for note, readers in _NOTE_READERS.items() if not read.isdisjoint(readers))

    def _is_idle(self, node: Any) -> bool:
        if isinstance(node, ast.AnnAssign):
            return node.value is None and self.scopes.around[node].kind != "class"
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        return is_docstring or isinstance(node, ast.Pass | ast.Global | ast.Nonlocal)

    def _normalised(self, node: ast.AST) -> tuple[str, dict[str, Any]]:
        """Return the kind and the fields that stand for ``node``."""
        kind, fields = type(node).__name__, dict(ast.iter_fields(node))
        self._note_usage(node)
        if isinstance(node, ast.Constant):
            fields = {"value": _Token(_constant(node.value))}
        elif isinstance(node, ast.JoinedStr):
            fields = {"values": string_parts(node)}
        elif isinstance(node, ast.FormattedValue):
            fields["format_spec"] = string_parts(node.format_spec)
        elif isinstance(node, ast.Name):
            fields["id"] = self._variable(self.scopes.owner(node), node)
        elif isinstance(node, ast.Attribute):
            fields["attr"] = self.scopes.around[node].mangle(node.attr)
        elif isinstance(node, ast.AnnAssign) and self.scopes.around[node].kind != "class":
            kind, fields = "Assign", {"targets": [node.target], "value": node.value}
        elif isinstance(node, ast.AnnAssign):  # in a class, it may declare a field
            fields["shared"] = "ClassVar" in ast.unparse(node.annotation)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            kind, fields = self._function(node)
        elif (name := bound_name(node)) is not None:
            variable = self._variable(self.scopes.around[node].owner(name), node)
            if isinstance(node, ast.alias):
                fields.update(asname=variable, is_package="." in node.name and not node.asname)
            elif isinstance(node, ast.ClassDef):
                fields["variable"] = variable
            else:
                fields[next(field for field in ("arg", "rest", "name") if field in fields)] = variable
        return kind, fields

    def _function(self, node: Any) -> tuple[str, dict[str, Any]]:
        args, scope = node.args, self.scopes.inside[node]
        keywords = [] if node in self.called_by_position else [*args.args, *args.kwonlyargs]
        fields = {
            "parameters": parameters_of(node),
            "signature": [len(args.posonlyargs), len(args.args), bool(args.vararg), bool(args.kwarg)],
            "keywords": [scope.mangle(arg.arg) for arg in keywords],
            "statements": [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body,
        }
        if node is not self.root:  # whose defaults and wrappers count by their live values
            fields.update(defaults=args.defaults, kw_defaults=args.kw_defaults)
            if not isinstance(node, ast.Lambda):
                owner = self.scopes.around[node].owner(node.name)
                fields.update(decorators=node.decorator_list, name=self._variable(owner, node))
        return "AsyncFunction" if isinstance(node, ast.AsyncFunctionDef) else "Function", fields

    def _variable(self, owner: Scope, node: Any) -> str:
        """Return what stands for the variable that ``node`` uses or binds: as a rule, a number."""
        name = self.scopes.around[node].mangle(bound_name(node) or node.id)
        attributes = self.chains.get(node, ())
        is_read = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        if is_read:
            self.uses.append((owner, name, attributes))
        number = self.numbers.setdefault((owner, name), len(self.numbers))
        if owner.is_within(self.root):
            return name if self.keeps_local_names or owner.kind == "class" else str(number)
        if is_read or node in self.write_only_nodes:
            self.references[Reference("global" if owner.kind == "module" else "closure", name, attributes)] = None
            (self.written if node in self.write_only_nodes else self.read).add(name)
            return f"outer {number}"
        return f"outer {number} {name if owner.kind == 'module' else ''}"  # only its name tells which one is set

    def _note_usage(self, node: ast.AST) -> None:
        """Note what ``node`` says about the nodes below it."""
        if isinstance(node, ast.Attribute):
            base, names = attribute_chain(node)
            self.chains.setdefault(base, tuple(names))
            (self.written if node in self.write_only_nodes else self.read).add(f".{node.attr}")
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            self.strings.append(node.value)
        elif isinstance(node, ast.AugAssign):
            self.write_only_nodes.add(node.target.value if isinstance(node.target, ast.Subscript) else node.target)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            if isinstance(method := node.value.func, ast.Attribute) and method.attr in _ADDING_METHODS:
                self.write_only_nodes.add(method.value)
        elif isinstance(node, ast.Call):
            callee = getattr(node.func, "id", getattr(node.func, "attr", None))
            if callee in ("max", "min", "sort", "sorted"):
                self.called_by_position.update(keyword.value for keyword in node.keywords if keyword.arg == "key")
            elif callee in ("filter", "map") and isinstance(node.func, ast.Name):
                self.called_by_position.update(node.args[:1])
        elif isinstance(node, ast.Import | ast.ImportFrom):
            scope = self.scopes.around[node]
            for alias in node.names:
                name = bound_name(alias) or ""
                if isinstance(node, ast.ImportFrom):
                    module = Reference("import", "." * node.level + (node.module or ""), (alias.name,))
                else:
                    module = Reference("import", alias.name if alias.asname else name)
                self.imports.setdefault((scope.owner(name), name), []).append(module)


def _constant(value: Any) -> str:
    if isinstance(value, CodeType):
        counts = (value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount, value.co_flags)
        names = (value.co_names, value.co_varnames, value.co_freevars)
        return _constant((value.co_code, getattr(value, "co_exceptiontable", b""), counts, names, value.co_consts))
    if isinstance(value, tuple):
        return f"({', '.join(map(_constant, value))})"
    if isinstance(value, frozenset):
        return f"{{{', '.join(sorted(map(_constant, value)))}}}"
    return hex(value) if type(value) is int else ascii(value)


def bytecode_fingerprint(func: FunctionType) -> Fingerprint:
    """Return a fingerprint for a function without source. It holds for one Python version only."""
    code = func.__code__
    references: list[Reference] = []
    for inner in codes_within(code):
        continues = False  # whether an attribute would belong to the last reference
        for instruction in dis.get_instructions(inner):
            operation, name = instruction.opname, instruction.argval
            if operation in ("LOAD_ATTR", "LOAD_METHOD") and continues:
                references[-1] = references[-1]._replace(attributes=(*references[-1].attributes, name))
            elif operation != "EXTENDED_ARG":
                is_closure = operation.endswith("DEREF") and name in code.co_freevars
                continues = is_closure or operation in ("LOAD_GLOBAL", "LOAD_NAME")
                if continues:
                    references.append(Reference("closure" if is_closure else "global", name))
                elif operation == "IMPORT_NAME" and name:
                    references.append(Reference("import", name))
    return Fingerprint(sha256(_constant(code).encode()).hexdigest(), tuple(dict.fromkeys(references)))
