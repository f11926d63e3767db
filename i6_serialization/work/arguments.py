"""A job's arguments as stand-ins. Those of a live job are pickled and read back, so both sides have one form."""

from __future__ import annotations

import copyreg
import functools
import io
import pickle
import warnings
from typing import Any

from attrs import define

from i6_serialization.errors import SerializationError
from i6_serialization.source.annotations import lenient_signature
from i6_serialization.work.stand_ins import StandIn, attributes_of, read_pickle


@define(eq=False)
class Arguments:
    """What a job was made with, hashed or not."""

    job_id: str
    values: dict[str, Any]
    attributes: dict[str, Any]  # of a live job, only the configs that it holds
    setup: str = ""  # the folder of the setup that made the job, if that is known
    alias_prefixes: frozenset[str] = frozenset()

    @classmethod
    def of_saved(cls, state: dict[str, Any]) -> Arguments:
        """Return the arguments in the state of a pickled job."""
        prefixes = state.get("_sis_alias_prefixes")
        prefixes = frozenset(map(str, prefixes)) if type(prefixes) is set else frozenset()
        return cls(state["_sis_id_cache"], dict(state["_sis_kwargs"]), state, _setup_of(state), prefixes)

    @classmethod
    def of_live(cls, job: Any, setup: str, *, is_exact: bool = True) -> Arguments:
        """Return the arguments of a live job, which stays as it is.

        Args:
            job: The job.
            setup: The folder of its setup.
            is_exact: Without this, it is quicker, but functions that a job stores by their source have only a name.
        """
        values, attributes = read_pickle(pickled_arguments(job, is_exact=is_exact))
        return cls(job._sis_id(), values, attributes, setup)

    def beside(self, job: Any) -> Arguments:
        """Add the arguments that the ``hash`` of the live ``job``'s class has deleted, as far as attributes tell."""
        for name in _deleted_arguments(job):
            if name in self.attributes:
                self.values.setdefault(name, self.attributes[name])
        return self

    def held_configs(self) -> dict[str, Any]:
        """Return the job's own copies of its RETURNN configs, which a recipe may have edited afterwards."""
        return {
            name: value
            for name, value in self.attributes.items()
            if isinstance(value, StandIn)
            and value is not self.values.get(name)
            and "python_epilog_hash" in (attributes_of(value) or ())
        }


def _setup_of(state: dict[str, Any]) -> str:
    """Since October 2024, the pickled outputs have absolute paths."""
    outputs = state.get("_sis_outputs")
    output = next(iter(outputs.values()), None) if type(outputs) is dict else None
    path = (attributes_of(output) or {}).get("path") if isinstance(output, StandIn) else None
    work, is_found, _ = str(path).partition(f"/{state['_sis_id_cache']}")
    return work.rpartition("/")[0] if is_found else ""


@functools.cache
def parameters_of(cls: Any) -> dict[str, Any]:
    """Return the parameters of a job's class, with their defaults."""
    parameters = list(lenient_signature(cls.__init__).parameters.values())[1:]
    return {parameter.name: parameter.default for parameter in parameters}


def _deleted_arguments(job: Any) -> list[str]:
    return [name for name in parameters_of(job.__class__) if name not in job._sis_kwargs]


def pickled_arguments(job: Any, *, is_exact: bool = False) -> bytes:
    """Return a pickle of what `Arguments.of_live` reads. It names the jobs before this one, and leaves them out."""
    attributes = vars(job)
    values = job._sis_kwargs | {name: attributes[name] for name in _deleted_arguments(job) if name in attributes}
    configs = {name: value for name, value in attributes.items() if hasattr(type(value), "check_consistency")}
    file = io.BytesIO()
    try:
        if is_exact:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the manager gives them when it saves the job
                _Pickler(file).dump((values, configs))
        else:
            _QuickPickler(file).dump((values, configs))
    except Exception as error:
        if not is_exact:
            return pickled_arguments(job, is_exact=True)
        raise SerializationError(f"the arguments of {job._sis_id()} cannot be pickled: {error}") from None
    return file.getvalue()


def as_stand_in(value: Any) -> Any:
    """Return a live value as a pickled job would hold it."""
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return read_pickle(file.getvalue())


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if _role_of(obj.__class__) == "job":
            return copyreg.__newobj__, (type(obj), obj._sis_id()), {"_sis_id_cache": obj._sis_id()}  # type: ignore[attr-defined]
        return NotImplemented


class _QuickPickler(_Pickler):
    """Spares our own objects their search for what must be stored by source."""

    def reducer_override(self, obj: Any) -> Any:
        role = _role_of(obj.__class__)
        if role == "argument":
            return copyreg.__newobj__, (type(obj),), vars(obj)  # type: ignore[attr-defined]
        return super().reducer_override(obj) if role else NotImplemented


@functools.cache
def _role_of(cls: type) -> str:
    if hasattr(cls, "_sis_id") and hasattr(cls, "_sis_hash"):
        return "job"
    has_our_state = getattr(getattr(cls, "__getstate__", None), "__qualname__", "") == "JobArgument.__getstate__"
    return "argument" if has_our_state else ""
