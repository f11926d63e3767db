"""Serializer objects that import code. Its path enters the hash; its source does not."""

from __future__ import annotations

import re
import types
from collections.abc import Mapping
from typing import Any, ClassVar

from attrs import define

from i6_serialization.delayed.resolve import get_for_writing
from i6_serialization.emit.forms import is_identifier
from i6_serialization.emit.rules.serializers import arguments_of, called_form, import_form, partial_form
from i6_serialization.emit.text.layout import import_lines
from i6_serialization.emit.text.literals import AS_BLACK
from i6_serialization.emit.text.namespace import Namespace
from i6_serialization.emit.writer import assignment, write, write_flat
from i6_serialization.errors import ArgumentError
from i6_serialization.hashing.protocol import Encoded
from i6_serialization.objects.base import Composable, SerializerObject, opaque
from i6_serialization.objects.pieces import Deferred, Destination, ImportText, Piece
from i6_serialization.source.homes import look_up
from i6_serialization.values.fields import old_name

# Folder names that are no identifiers work with `__import__`, and recipes have them.
_DOTTED_PATH = re.compile(r"(?:[\w-]+\.)+(?:[^\W\d]\w*|\*)")


def _locate(obj: Any) -> tuple[str, str]:
    """Return the module and qualified name of a function, class or class method."""
    is_class_method = isinstance(obj, types.MethodType) and isinstance(obj.__self__, type)
    module = getattr(obj.__self__ if is_class_method else obj, "__module__", None)
    qualname = f"{obj.__self__.__qualname__}.{obj.__name__}" if is_class_method else getattr(obj, "__qualname__", None)
    if not isinstance(module, str) or not isinstance(qualname, str):
        raise ArgumentError(f"cannot import {obj!r}; pass a function, a class, or a path like 'package.module.name'.")
    for name in (qualname, qualname.rpartition(".")[2]):
        found = look_up(module, name)
        if found is obj or (is_class_method and isinstance(found, types.MethodType) and found == obj):
            return module, name
    raise ArgumentError(
        f"cannot import {module}.{qualname}: its module does not offer it under that name. "
        "Define it at the top level of a module, or write its source with CodeFromFunction or Assign."
    )


@opaque
@define(slots=False, eq=False, repr=False, init=False)
class Import(Composable, SerializerObject):
    """Write an import of one function, class or other object into a config.

    The import path and the alias enter the hash. The object's source does not, so an edit of the code keeps the hash.

    Args:
        code_object_path: A path like ``"my_package.models.Encoder"``, or the function or class itself.
        import_as: The name that the object gets in the config, if that is not its own.
        unhashed_package_root: A beginning of the path that is left out of the hash, so that the package can be renamed
            or moved.
        use_for_hash: If this is false, a `Collection` leaves the whole import out of its hash.
        ignore_import_as_for_hash: Leave ``import_as`` out of the hash.

    Examples:
        >>> Import("math.sqrt", import_as="root").get()
        'from math import sqrt as root\\n'
    """

    code_object: str
    object_name: str
    module: str
    package: str
    import_as: str | None
    use_for_hash: bool
    ignore_import_as_for_hash: bool

    _part_labels: ClassVar[Mapping[Any, str]] = {"import": ""}

    def __init__(
        self,
        code_object_path: Any,
        import_as: str | None = None,
        *,
        unhashed_package_root: str | None = None,
        use_for_hash: bool = True,
        ignore_import_as_for_hash: bool = False,
    ) -> None:
        super().__init__()
        path = hashed_path = code_object_path
        self._owner = ""  # the classes between the module and the object
        if not isinstance(code_object_path, str):
            module, qualname = _locate(code_object_path)
            path = f"{module}.{qualname}"
            hashed_path = ".".join(old_name(code_object_path) or (path,))
            self._owner = qualname.rpartition(".")[0]
        if not _DOTTED_PATH.fullmatch(path):
            fault = "is no dotted name" if "." in path else "names no module"
            raise ArgumentError(f"the path {path!r} {fault}; write it like 'my_package.models.Encoder'.")
        if import_as and not is_identifier(import_as):
            raise ArgumentError(f"import_as={import_as!r} for {path} is no Python name; use one like 'get_model'.")
        root = unhashed_package_root or ""
        if not hashed_path.startswith(root):
            raise ArgumentError(f"unhashed_package_root {root!r} is no prefix of {hashed_path!r}; correct or drop it.")
        self.code_object = hashed_path[len(root) :]  # by characters, so a leading dot stays
        self.module, _, self.object_name = path.rpartition(".")
        self.package = self.module.rpartition(".")[0]
        self.import_as = import_as
        self.use_for_hash = use_for_hash
        self.ignore_import_as_for_hash = ignore_import_as_for_hash

    def _pieces(self, destination: Destination) -> list[Piece]:
        target, name = import_form(self), self.import_as or self.object_name
        if "." in target.qualname or not all(map(is_identifier, target.module.split("."))):
            text = f'{name} = __import__("{target.module}", fromlist=["_"]).{target.qualname}\n'
        elif destination.is_formatted and name != "*":
            text = "\n".join(import_lines(target.module, [(target.qualname, name)])) + "\n"
        else:
            text = f"from {self.module} import {self.object_name}{f' as {name}' if self.import_as else ''}\n"
        statement = ImportText(text)
        if self.module == "__future__":  # nothing may stand above it
            return [statement]
        statement.name = name if destination.is_formatted else None
        return [*self._path_pieces(destination), statement]

    def _path_pieces(self, destination: Destination) -> list[Piece]:
        """In a config that leaves ``sys.path`` alone, make the user's own package importable."""

        def set_path(namespace: Namespace) -> str:
            if not namespace.foreign_code.sets_path:
                namespace.need_path(self.module)
            return ""

        return [Deferred((), set_path)] if destination.is_config else []

    def _hashed_value(self) -> Any:
        if self.import_as and not self.ignore_import_as_for_hash:
            return {"code_object": self.code_object, "import_as": self.import_as}
        return self.code_object

    def _unhashed_parts(self) -> Mapping[str, Any]:
        path = f"{self.module}.{self.object_name}"
        parts = {"path": path} if path != self.code_object else {}
        return parts | ({"import_as": self.import_as} if self.import_as and self.ignore_import_as_for_hash else {})

    def _shown(self) -> dict[str, Any]:
        path = f"{self.module}.{self.object_name}"
        options = {
            "unhashed_package_root": path.removesuffix(self.code_object) if path.endswith(self.code_object) else None,
            "import_as": self.import_as,
            "ignore_import_as_for_hash": self.ignore_import_as_for_hash,
            "hashed_arguments": getattr(self, "hashed_arguments", None),
            "unhashed_arguments": getattr(self, "unhashed_arguments", None),
        }
        shown = {"code_object_path": path, **{name: value for name, value in options.items() if value}}
        return shown | ({} if self.use_for_hash else {"use_for_hash": False})


@opaque
@define(slots=False, eq=False, repr=False, init=False)
class PartialImport(Import):  # type: ignore[override]  # attrs makes an __attrs_init__ for each
    """Write an import of a function or class into a config, with some keyword arguments fixed by ``functools.partial``.

    The hash has ``hashed_arguments`` and what an `Import` would hash: the path and the alias, but not the source.

    Args:
        code_object_path: A path like ``"my_package.models.Encoder"``, or the function or class itself.
        unhashed_package_root: A beginning of the path that is left out of the hash, or ``None`` to hash all of it.
        hashed_arguments: The keyword arguments that are written and hashed.
        unhashed_arguments: The keyword arguments that are written but not hashed.
        import_as: The name that the result gets in the config. The default is the name of the imported object.
        use_for_hash: If this is false, a `Collection` leaves the whole object out of its hash.
        ignore_import_as_for_hash: Leave ``import_as`` out of the hash.

    Examples:
        >>> rounder = PartialImport(
        ...     code_object_path="builtins.round", unhashed_package_root=None, import_as="rounder",
        ...     hashed_arguments={"ndigits": 1}, unhashed_arguments={},
        ... )
        >>> exec(rounder.get(), names := {})
        >>> names["rounder"](2.34)
        2.3
    """

    hashed_arguments: dict[str, Any]
    unhashed_arguments: dict[str, Any]

    # Recipes hash this text, and their subclasses fill in these keys.
    TEMPLATE: ClassVar[str] = (
        '${OBJECT_NAME} = __import__("functools").partial(\n'
        '    __import__("${IMPORT_PATH}", fromlist=["${IMPORT_NAME}"]).${IMPORT_NAME},\n'
        "    **${KWARGS}\n"
        ")\n"
    )

    def __init__(
        self,
        *,
        code_object_path: Any,
        unhashed_package_root: str | None,
        hashed_arguments: dict[str, Any],
        unhashed_arguments: dict[str, Any],
        import_as: str | None = None,
        use_for_hash: bool = True,
        ignore_import_as_for_hash: bool = False,
    ) -> None:
        super().__init__(
            code_object_path,
            unhashed_package_root=unhashed_package_root,
            import_as=import_as,
            use_for_hash=use_for_hash,
            ignore_import_as_for_hash=ignore_import_as_for_hash,
        )
        for name, arguments in (("hashed_arguments", hashed_arguments), ("unhashed_arguments", unhashed_arguments)):
            if not isinstance(arguments, Mapping):
                raise ArgumentError(
                    f"{name} of {self.object_name} must be a dict, not {arguments!r}; use {{}} for none."
                )
        self.hashed_arguments = hashed_arguments
        self.unhashed_arguments = unhashed_arguments

    def _pieces(self, destination: Destination) -> list[Piece]:
        name = self.import_as or self.object_name
        form = {PartialImport.TEMPLATE: partial_form, CallImport.TEMPLATE: called_form}.get(self.TEMPLATE)

        def write_call(namespace: Namespace) -> str:
            if form and destination.is_formatted:
                return write([assignment(name, form(self))], namespace, as_upstream=True)
            from string import Template  # slow to import

            target = import_form(self)
            before, arguments = write_flat(name, arguments_of(self), namespace)
            return before + Template(self.TEMPLATE).substitute(
                OBJECT_NAME=name, IMPORT_PATH=target.module, IMPORT_NAME=target.qualname, KWARGS=arguments
            )

        return [
            *([] if form and destination.is_formatted else self._path_pieces(destination)),
            Deferred([name], write_call),
        ]

    def _hashed_value(self) -> Any:
        return {"import": Encoded(Import._hashed_value(self)), "hashed_arguments": self.hashed_arguments}

    def _unhashed_parts(self) -> Mapping[str, Any]:
        return {**super()._unhashed_parts(), "unhashed_arguments": self.unhashed_arguments}


class CallImport(PartialImport):
    """Write a call of an imported function or class into a config, and give the result a name.

    It hashes exactly as a `PartialImport` with the same arguments, so changing one for the other keeps the hash.

    Args:
        code_object_path: A path like ``"my_package.models.Encoder"``, or the function or class itself.
        unhashed_package_root: A beginning of the path that is left out of the hash, or ``None`` to hash all of it.
        hashed_arguments: The keyword arguments that are written and hashed.
        unhashed_arguments: The keyword arguments that are written but not hashed.
        import_as: The name that the result gets in the config. The default is the name of the imported object.
        use_for_hash: If this is false, a `Collection` leaves the whole object out of its hash.
        ignore_import_as_for_hash: Leave ``import_as`` out of the hash.

    Examples:
        >>> share = CallImport(
        ...     code_object_path="fractions.Fraction", unhashed_package_root=None, import_as="share",
        ...     hashed_arguments={"numerator": 1, "denominator": 3}, unhashed_arguments={},
        ... )
        >>> exec(share.get(), names := {})
        >>> names["share"]
        Fraction(1, 3)
    """

    TEMPLATE: ClassVar[str] = (
        '${OBJECT_NAME} = __import__("${IMPORT_PATH}", fromlist=["${IMPORT_NAME}"]).${IMPORT_NAME}(\n'
        "    **${KWARGS}\n"
        ")\n"
    )


@opaque
@define(slots=False, eq=False, repr=False)
class ExternalImport(Composable, SerializerObject):
    """Let a config import from a folder, such as a cloned repository, by putting that folder first on ``sys.path``.

    Args:
        import_path: The folder, usually as a `Path`. It enters the hash, and the files in it do not.
    """

    import_path: Any

    def _pieces(self, destination: Destination) -> list[Piece]:
        folder = AS_BLACK[str](str(get_for_writing(self.import_path)))

        def set_path(namespace: Namespace) -> str:
            return f"{namespace.reference('sys', '')}.path.insert(0, {folder})\n"

        return [Deferred((), set_path, sets_path=True)]

    def _hashed_value(self) -> Any:
        return self.import_path
