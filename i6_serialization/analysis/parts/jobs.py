"""The arguments that make a Sisyphus job's id."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from i6_serialization.analysis.parts.hash_calls import first_hashed, first_hashed_with_ours, hashed_during
from i6_serialization.analysis.parts.inspector import Inspector
from i6_serialization.analysis.parts.steps import Level, Part, attribute_step, part
from i6_serialization.analysis.snapshot import Role
from i6_serialization.decisions.ids import own_id
from i6_serialization.hashing.encode import shorten
from i6_serialization.hashing.hashed_as import HashedAs
from i6_serialization.source.annotations import lenient_signature


class Guess(NamedTuple):
    """A job taken apart as if its id were the hash of the first value that it hashes, as it nearly always is."""

    level: Level
    hashed: Any
    digest: str

    def holds(self, inspector: Inspector) -> bool:
        """Tell whether that value gives the id."""
        with contextlib.suppress(Exception):
            return shorten(inspector.encode(self.hashed)) == self.digest
        return False


def job_level(job: Any, inspector: Inspector) -> Level:
    """Take a job apart into its arguments. Which of them are hashed is known only if they give its id again."""
    guess = guess_at(job)
    return guess.level if guess and guess.holds(inspector) else traced_job_level(job, inspector)


def guess_at(job: Any) -> Guess | None:
    """Run the job's ``hash`` up to the value that it hashes, which is much quicker than to its end."""
    label, digest = _label_and_digest(job)
    arguments: dict[str, Any] = getattr(job, "_sis_kwargs", {})
    has_ours = any(isinstance(argument, HashedAs) for argument in arguments.values())
    run = first_hashed_with_ours if has_ours else first_hashed
    for attempt in _as_given(job, arguments):
        with contextlib.suppress(Exception):  # `hash` is the user's code, and was not written to run twice
            for value in run(functools.partial(type(job).hash, attempt)):
                return Guess(Level("object", label, _argument_parts(job, value, arguments)), value, digest)
    return None


def traced_job_level(job: Any, inspector: Inspector) -> Level:
    """Take any job apart, by running its ``hash`` to the end."""
    label, digest = _label_and_digest(job)
    arguments: dict[str, Any] = getattr(job, "_sis_kwargs", {})
    for attempt in _as_given(job, arguments):
        with contextlib.suppress(Exception):
            result, calls = hashed_during(functools.partial(type(job).hash, attempt))
            for value, encoding in reversed(calls if result == digest else []):
                if shorten(encoding) in digest and inspector.encodes_to(value, encoding):
                    return Level("object", label, _argument_parts(job, value, arguments))
    return Level("object", label, [part(attribute_step(key), value, Role.UNSURE) for key, value in arguments.items()])


def _label_and_digest(job: Any) -> tuple[str, str]:
    """Return the job's class, and the hash that its arguments gave; a decision may have given it another id."""
    module, name, digest = own_id(job).partition(f"{type(job).__name__}.")
    return module + name.removesuffix("."), digest


def _as_given(job: Any, arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield dict(arguments)
    # The job keeps the very dict that its `hash` may have deleted entries from.
    parameters = list(lenient_signature(type(job).__init__).parameters)[1:]
    if any(name not in arguments for name in parameters):
        yield dict.fromkeys(parameters) | arguments


def _argument_parts(job: Any, hashed: Any, arguments: dict[str, Any]) -> list[Part]:
    parts = []
    version = getattr(job, "__sis_version__", None)
    if version is not None and type(hashed) is tuple and len(hashed) == 2 and hashed[1] is version:
        hashed, parts = hashed[0], [part(".__sis_version__", version)]
    if type(hashed) is not dict:
        return [*parts, part(".hash()", hashed)]
    parts += [part(attribute_step(key), value) for key, value in hashed.items()]
    return parts + [part(attribute_step(k), value, Role.UNHASHED) for k, value in arguments.items() if k not in hashed]
