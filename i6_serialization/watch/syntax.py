"""Statements as a digest that ignores how they are written, and the outside names that they use.

Lock files store these digests, so the encoding must give the same result under every Python version.
"""

from __future__ import annotations

import ast
import contextlib
import textwrap
from collections.abc import Container, Iterator, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from i6_serialization.source.parsed import quiet_compiler
from i6_serialization.source.scopes import Scope, Scopes, attribute_chain, bound_name, parameters_of, string_parts

_IGNORED_FIELDS = frozenset({"is_lazy", "kind", "returns", "simple", "type_comment", "type_params"})
_SEES_LOCAL_NAMES = frozenset({"eval", "exec", "locals", "vars"})


class Reference(NamedTuple):
    """A name with its attributes, such as ``nn.functional.relu``."""

    module: str  # as an import statement writes it; empty for a global of the same file
    names: tuple[str, ...]

    def extended(self, names: Sequence[str]) -> Reference:
        """Return the reference to an attribute of this."""
        return Reference(self.module, (*self.names, *names))


class Summary(NamedTuple):
    """What statements do. The digest has each reference by its position only, so it survives a renaming."""

    digest: str
    references: tuple[Reference, ...]


def parsed(source: str | bytes) -> ast.Module:
    """Parse a file's content; anything that is wrong with it is a `SyntaxError`."""
    try:
        with quiet_compiler():
            return ast.parse(source)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "too deeply nested") from None


def imported_names(statement: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Reference]]:
    """Yield each name that the statement binds, and what it then stands for."""
    for alias in statement.names:
        name = bound_name(alias) or ""
        if isinstance(statement, ast.ImportFrom):
            yield name, Reference("." * statement.level + (statement.module or ""), (alias.name,))
        else:
            yield name, Reference(alias.name if alias.asname else name, ())


class Fragment:
    """Some top-level statements of a file, with the scope of each name in them."""

    def __init__(self, statements: Sequence[Any]) -> None:
        self.scopes = Scopes(ast.Module(list(statements), []))
        self.local_imports: dict[tuple[Scope, str], list[Reference]] = {}
        self.keeps_names: set[Scope] = set()
        self._loop_variables: set[ast.AST] = set()
        for node, scope in self.scopes.around.items():
            if isinstance(node, ast.Import | ast.ImportFrom) and scope.kind != "module":
                for name, reference in imported_names(node):
                    self.local_imports.setdefault((scope.owner(name), name), []).append(reference)
            elif isinstance(node, ast.Name) and node.id in _SEES_LOCAL_NAMES:
                self.keeps_names.add(scope)
            elif isinstance(node, ast.For) and scope.kind == "module":
                targets = {each.id for each in ast.walk(node.target) if isinstance(each, ast.Name)}
                inner = (each for statement in node.body for each in ast.walk(statement))
                self._loop_variables.update(each for each in inner if getattr(each, "id", None) in targets)

    def references(self, name: ast.Name, attributes: Sequence[str]) -> list[Reference]:
        """Return what a name may stand for outside the fragment; nothing for a plain local variable."""
        owner = self.scopes.owner(name)
        found = self.local_imports.get((owner, name.id), [])
        if owner.kind == "module" and name not in self._loop_variables:
            found = [*found, Reference("", (name.id,))]
        return [reference.extended(attributes) for reference in found]

    def summary(self, nodes: Sequence[Any], own_name: str = "", left_out: Container[ast.AST] = ()) -> Summary:
        """Summarize parts of the fragment.

        Args:
            own_name: The global that they define, whose name is no part of the digest.
            left_out: Statements to skip, such as methods that have summaries of their own.
        """
        return _Encoder(self, own_name, left_out).summary(nodes)


class _Token(str):
    """Output of the encoder, as opposed to a string in the tree."""


class _Encoder:
    def __init__(self, fragment: Fragment, own_name: str, left_out: Container[ast.AST]) -> None:
        self._fragment, self._scopes = fragment, fragment.scopes
        self._own_name, self._left_out = own_name, left_out
        self._references: dict[Reference, int] = {}
        self._variables: dict[tuple[Scope, str], str] = {}
        self._dispatching: set[ast.AST] = set()

    def summary(self, nodes: Sequence[Any]) -> Summary:
        tokens: list[str] = []
        stack: list[Any] = [list(nodes)]
        while stack:
            item = stack.pop()
            if isinstance(item, _Token):
                tokens.append(item)
            elif isinstance(item, list):
                tokens.append("[")
                stack += [_Token("]"), *(entry for entry in reversed(item) if not self._is_idle(entry))]
            elif isinstance(item, ast.AST):
                kind, fields = self._normalised(item)
                tokens.append(f"{kind}(")
                stack.append(_Token(")"))
                for name, value in sorted(fields.items(), reverse=True):
                    # Empty fields are left out, so that those of a later Python move no digest.
                    if name not in _IGNORED_FIELDS and value is not None and value != []:
                        stack += [value, _Token(name)]
            else:
                tokens.append(_constant(item))
        return Summary(sha256(" ".join(tokens).encode()).hexdigest()[:12], tuple(self._references))

    def _is_idle(self, node: Any) -> bool:
        if not isinstance(node, ast.stmt):
            return False
        if isinstance(node, ast.Expr):
            return isinstance(node.value, ast.Constant)
        scope = self._scopes.around[node]
        if isinstance(node, ast.AnnAssign):
            return node.value is None and scope.kind != "class"
        if isinstance(node, ast.Import | ast.ImportFrom):  # it counts where its names are used
            return all(self._is_only_imported(scope, name) for name, _ in imported_names(node))
        return isinstance(node, ast.Pass) or node in self._left_out

    def _is_only_imported(self, scope: Scope, name: str) -> bool:
        imports = self._fragment.local_imports.get((scope, name), ())
        return scope.kind == "function" and len(imports) == scope.bindings[name] and len(set(imports)) == 1

    def _normalised(self, node: ast.AST) -> tuple[str, dict[str, Any]]:
        """Return the kind and the fields that stand for ``node``."""
        if isinstance(node, ast.Name | ast.Attribute):
            base, attributes = attribute_chain(node)
            if isinstance(base, ast.Name):
                return "Name", self._name(base, attributes) | {"ctx": node.ctx}
            return "Attribute", {"value": base, "attr": attributes, "ctx": node.ctx}
        if isinstance(node, ast.Constant):
            return "Constant", {"value": _Token(_constant(node.value))}
        if isinstance(node, ast.JoinedStr):
            return "JoinedStr", {"values": string_parts(node)}
        if isinstance(node, ast.AnnAssign) and self._scopes.around[node].kind != "class":
            return "Assign", {"targets": [node.target], "value": node.value}
        fields = dict(ast.iter_fields(node))
        if isinstance(node, ast.FormattedValue):
            fields["format_spec"] = string_parts(node.format_spec)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            fields["outside"] = self._numbers(self._handed_out(node))
        elif isinstance(node, ast.arg) and node not in self._dispatching:
            del fields["annotation"]
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.ExceptHandler) and node.name:
            fields["name"] = self._variable(self._scopes.around[node].owner(node.name), node.name)
            if isinstance(node, ast.FunctionDef) and "register" in (getattr(d, "attr", 0) for d in node.decorator_list):
                self._dispatching.update(parameters_of(node))  # singledispatch reads the annotations
        return type(node).__name__, fields

    def _handed_out(self, node: ast.Import | ast.ImportFrom) -> list[Reference]:
        """Return what is imported into a class, or into a ``global`` from a function: any code may use that."""
        scope = self._scopes.around[node]
        return [each for name, each in imported_names(node) if scope.kind == "class" or name in scope.globals]

    def _numbers(self, references: list[Reference]) -> list[int]:
        return [self._references.setdefault(reference, len(self._references)) for reference in references]

    def _name(self, node: ast.Name, attributes: list[str]) -> dict[str, Any]:
        owner = self._scopes.owner(node)
        is_bound_here = self._scopes.around[node].kind == "module" and not isinstance(node.ctx, ast.Load)
        references = [] if is_bound_here else self._fragment.references(node, attributes)
        numbers = self._numbers(references)
        if references and (owner.kind == "module" or self._is_only_imported(owner, node.id)):
            return {"outside": list(dict.fromkeys(numbers))}
        return {"outside": numbers, "id": self._variable(owner, node.id), "attr": attributes}

    def _variable(self, owner: Scope, name: str) -> str:
        """Return a number for a local variable, and the name for what others can ask for by name."""
        if owner.kind == "module":
            return "" if name == self._own_name else name
        if (owner, name) not in self._variables:
            parameters = parameters_of(owner.node) if owner.kind == "function" else []  # type: ignore[arg-type]
            is_seen = owner.kind == "class" or owner in self._fragment.keeps_names
            is_named = is_seen or any(parameter.arg == name for parameter in parameters)
            self._variables[owner, name] = name if is_named else str(len(self._variables))
        return self._variables[owner, name]


def _constant(value: Any) -> str:
    return hex(value) if type(value) is int else ascii(value)


def _statements_in(text: str) -> list[ast.stmt] | None:
    for attempt in (text, textwrap.dedent(text)):
        with contextlib.suppress(SyntaxError):
            return parsed(attempt).body
    return None


def summary_of_text(text: str, own_name: str = "") -> Summary | None:
    """Summarize code that is pasted into a config; return ``None`` if it is not Python."""
    statements = _statements_in(text)
    return None if statements is None else Fragment(statements).summary(statements, own_name)


def imports_in_text(text: str) -> list[Reference]:
    """Return what pasted code imports; of a module, the attributes that the same text uses, or else all of it.

    >>> imports_in_text("import lab.ops\\nfrom lab import Model\\nf = lab.ops.gelu")
    [Reference(module='lab', names=('ops', 'gelu')), Reference(module='lab', names=('Model',))]
    """
    statements = _statements_in(text) or []
    fragment = Fragment(statements)
    used = fragment.summary(statements).references
    found = [reference for reference in used if reference.module]
    for node, scope in fragment.scopes.around.items():
        if isinstance(node, ast.Import | ast.ImportFrom) and scope.kind == "module":
            for (name, imported), alias in zip(imported_names(node), node.names, strict=True):
                uses = [imported.extended(names[1:]) for module, names in used if not module and names[0] == name]
                found += uses or [imported if isinstance(node, ast.ImportFrom) else Reference(alias.name, ())]
    return [reference for reference in found if not reference.module.startswith(".")]


def is_same_code(old: str, new: str) -> bool:
    """Tell whether two texts are Python that differs only in comments, docstrings, layout or local names.

    >>> is_same_code("x = f(1)  # one", "x = f( 1 )"), is_same_code("x = f(1)", "x = g(1)")
    (True, False)
    """
    summary = summary_of_text(old)
    return summary is not None and summary == summary_of_text(new)
