"""The names that this package can stand in for, and the modules that upstream offers them in."""

from __future__ import annotations

import re
from collections.abc import Sequence

from attrs import frozen

PACKAGE = "i6_serialization"
CORE, EXPERIMENTS = "i6_core", "i6_experiments"

SNIPPETS = (
    "PythonCacheManagerFunctionNonhashedCode",
    "PythonEnlargeStackWorkaroundNonhashedCode",
    "PythonModelineNonhashedCode",
)
_BUILDERS = ("build_config_constructor_serializers", "build_i6_models_config_constructor_serializers")

# For a class, its base. For a snippet or a function, the classes of what it gives.
_SERIALIZERS: dict[str, tuple[str, ...]] = {
    "SerializerObject": (),
    "Collection": (),
    "Import": ("SerializerObject",),
    "PartialImport": ("Import",),
    "CallImport": ("PartialImport",),
    "ExternalImport": ("SerializerObject",),
    "CodeFromFunction": ("SerializerObject",),
    "CodeFromFile": ("SerializerObject",),
    "ExplicitHash": ("SerializerObject",),
    "Call": ("SerializerObject",),
    "_NonhashedSerializerObject": ("SerializerObject",),
    "NonhashedCode": ("_NonhashedSerializerObject",),
    "NonhashedCodeFromFile": ("_NonhashedSerializerObject",),
    **dict.fromkeys(SNIPPETS, ("NonhashedCode",)),
}
_PARENTS: dict[str, tuple[str, ...]] = {
    **_SERIALIZERS,
    "TorchCollection": (),
    "PyTorchModel": ("SerializerObject",),
    **dict.fromkeys(_BUILDERS, ("Call", "Import")),
    "CodeWrapper": (),
    "ReturnnConfig": (),
    "ReturnnConfigV2": ("ReturnnConfig",),
}


@frozen(order=True)
class Name:
    """A class, function or snippet. The two upstream packages define unrelated classes under the same names."""

    package: str
    ours: str

    @property
    def is_shared(self) -> bool:
        """Ours is the very same object."""
        return self.ours == "CodeWrapper"

    @property
    def is_extended(self) -> bool:
        """Ours is a subclass of it, and so passes its ``isinstance`` tests."""
        return self.ours == "ReturnnConfig" or self == Name(EXPERIMENTS, "CodeFromFunction")

    @property
    def has_same_text(self) -> bool:
        """Ours gives the same text, character for character."""
        return self.ours in ("CodeWrapper", "ExplicitHash", "Import", "NonhashedCode", "SerializerObject")

    def gives_instances_of(self, other: Name) -> bool:
        return self == other or any(Name(self.package, p).gives_instances_of(other) for p in _PARENTS[self.ours])


def _names(package: str, *names: str) -> dict[str, Name]:
    return {name: Name(package, name) for name in names}


_CONFIGS = _names(CORE, "CodeWrapper", "ReturnnConfig", "ReturnnConfigV2")
_MODULES = {
    "i6_core.serialization": _names(CORE, *(name for name in _SERIALIZERS if not name.startswith("_"))),
    "i6_core.serialization.base": _names(CORE, *_SERIALIZERS),
    "i6_core.serialization.torch": _names(CORE, "build_i6_models_config_constructor_serializers"),
    "i6_core.returnn": _CONFIGS,
    "i6_core.returnn.config": _CONFIGS,
    "i6_experiments.common.setups.serialization": _names(
        EXPERIMENTS, *(name for name in _SERIALIZERS if name != "CallImport")
    ),
    "i6_experiments.common.setups.returnn_pytorch.serialization": {
        "Collection": Name(EXPERIMENTS, "TorchCollection"),
        **_names(
            EXPERIMENTS, "Call", "Import", "PyTorchModel", "SerializerObject", "build_config_constructor_serializers"
        ),
    },
    # Its Collection is a class of its own, with another hash and another text.
    "i6_experiments.common.setups.returnn_common.serialization": {
        **_names(CORE, "CodeWrapper"),
        **_names(EXPERIMENTS, "CodeFromFile", "ExplicitHash", "Import", "NonhashedCode", "NonhashedCodeFromFile"),
        **_names(EXPERIMENTS, "SerializerObject", *SNIPPETS),
    },
    PACKAGE: _names(PACKAGE, *_PARENTS),
}

MENTION = re.compile(rf"\.?\b(?:{'|'.join(_PARENTS)})\b")


def dotted_name(location: Sequence[str]) -> str:
    """Return the module name for the components of a path, if it is inside upstream or this package, or else ``""``."""
    for start in reversed(range(len(location))):
        if location[start] in (CORE, EXPERIMENTS, PACKAGE):
            return ".".join(location[start:]).removesuffix(".__init__")
    return ""


def names_in(location: Sequence[str]) -> dict[str, Name] | None:
    """Return what the module at ``location`` offers, or ``None`` if it is none of the known ones."""
    return _MODULES.get(dotted_name(location))


def is_library(location: Sequence[str]) -> bool:
    """Tell whether this package builds on the module, which therefore must not import it."""
    return names_in(location) is not None or dotted_name(location).partition(".")[0] == CORE
