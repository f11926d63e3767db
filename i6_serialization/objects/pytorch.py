"""Serializer objects for RETURNN's PyTorch backend. Neither needs torch."""

from __future__ import annotations

import functools
import os
import string
from collections.abc import Mapping
from typing import Any, ClassVar

from attrs import define, field

from i6_serialization.delayed.binding import recipe_folder
from i6_serialization.emit.text.namespace import Namespace
from i6_serialization.emit.upstream import unshared
from i6_serialization.emit.writer import assignment, write, write_flat
from i6_serialization.errors import ArgumentError
from i6_serialization.objects.base import Composable, SerializerObject, opaque
from i6_serialization.objects.collection import Collection
from i6_serialization.objects.packages import copy_packages
from i6_serialization.objects.pieces import Deferred, Destination, Piece
from i6_serialization.source.search_path import roots_of

_GET_MODEL = (
    "def get_model(epoch, step, **kwargs):\n"
    "    return ${MODEL_CLASS}(epoch=epoch, step=step, **model_kwargs, **kwargs)\n"
)


@opaque
@define(slots=False, eq=False, repr=False)
class PyTorchModel(Composable, SerializerObject):
    """Write the function ``get_model`` into a config, which RETURNN calls to build a PyTorch model.

    That function calls a class with ``epoch``, ``step`` and ``model_kwargs``. Only ``model_kwargs`` enters the hash of
    this object; the class is hashed through its own `Import`.

    Args:
        model_class_name: The name of the model's class in the config. An `Import` must provide it.
        model_kwargs: The other keyword arguments for the class.
    """

    model_class_name: str
    model_kwargs: dict[str, Any]

    TEMPLATE: ClassVar[str] = f"\nmodel_kwargs = ${{MODEL_KWARGS}}\n\n{_GET_MODEL}\n"

    def _pieces(self, destination: Destination) -> list[Piece]:
        def write_model(namespace: Namespace) -> str:
            if destination.is_formatted and self.TEMPLATE == PyTorchModel.TEMPLATE:
                arguments = write(
                    [assignment("model_kwargs", unshared(self.model_kwargs))], namespace, as_upstream=True
                )
                return f"{arguments}\n\n{string.Template(_GET_MODEL).substitute(MODEL_CLASS=self.model_class_name)}"
            before, arguments = write_flat("model_kwargs", self.model_kwargs, namespace)
            template = string.Template(self.TEMPLATE)
            return before + template.substitute(MODEL_KWARGS=arguments, MODEL_CLASS=self.model_class_name)

        return [Deferred(["model_kwargs", "get_model"], write_model)]

    def _hashed_value(self) -> Any:
        return {"model_kwargs": self.model_kwargs}

    def _unhashed_parts(self) -> Mapping[str, Any]:
        return {"model_class_name": self.model_class_name}


@opaque
@define(slots=False, eq=False, repr=False)
class TorchCollection(Collection):
    """A `Collection` whose text first lets the config import your own packages.

    By default, it puts the folder of your recipes, the scripts that define your experiments, on ``sys.path``. It hashes
    as a `Collection` of the same objects: the other arguments do not count.

    Args:
        serializer_objects: A list of serializer objects, such as `Import` and `Call`, in the order of their texts.
        packages: The packages for ``make_local_package_copy``, as a set of dotted names or paths.
        make_local_package_copy: Copy the ``packages`` beside the config file, and import them from there, so that later
            edits do not reach a running training.
    """

    serializer_objects: Any
    packages: Any = field(default=None, kw_only=True)
    make_local_package_copy: bool = field(default=False, kw_only=True)

    @functools.cached_property  # and so no part of the content hash
    def root_path(self) -> str:
        """The folder of the recipes, as it was when the collection was made."""
        return recipe_folder()

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self.root_path = recipe_folder()
        if self.make_local_package_copy and (not self.packages or isinstance(self.packages, str)):
            raise ArgumentError("make_local_package_copy needs the packages to copy, as in packages={'my_package'}.")

    def _pieces(self, destination: Destination) -> list[Piece]:
        head = "import os\nimport sys\n" + "\n" * destination.is_formatted
        if not self.make_local_package_copy:
            return [f"{head}sys.path.insert(0, {self.root_path!r})\n", *super()._pieces(destination)]
        if destination.before_writing:
            destination.before_writing(self._copy_packages)
        else:  # upstream's config asks from a job's work folder, and writes to the job's output
            self._copy_packages(os.path.join(os.pardir, "output"))
        if destination.copied_from is None:
            head += "sys.path.insert(0, os.path.dirname(__file__))\n" * len(self.packages)
            return [head, *super()._pieces(destination)]
        names = sorted(package for package in self.packages if isinstance(package, str))
        destination.copied_from.extend([self.root_path, *(root for name in names for root in roots_of(name))])
        return super()._pieces(destination)

    def _copy_packages(self, folder: str) -> None:
        copy_packages(self.packages, self.root_path, folder)
