"""Why a job has another id than one that ran, and how far apart two jobs are."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from i6_serialization.analysis.parts.steps import attribute_step
from i6_serialization.analysis.snapshot import Node
from i6_serialization.work.arguments import Arguments, as_stand_in, parameters_of
from i6_serialization.work.differences import Differ, Difference, Found, digest_of
from i6_serialization.work.levels import JOB_IN_PATH, Part, Use, opened
from i6_serialization.work.live import LiveJob
from i6_serialization.work.quiet import is_quiet_name

_NO_CAUSE = "no argument differs; its class hashes them in another way now, or the setup has moved"

Traits = frozenset[tuple[str, str]]


class InputChange(NamedTuple):
    """A place where only the jobs that make an input differ."""

    found: Found
    jobs: list[tuple[str, str]]  # the old and the new class and hash


def argument_parts(arguments: Arguments, use_of: Callable[[str], Use]) -> list[Part]:
    """Return a job's arguments as parts."""
    return [Part(attribute_step(name), use_of(name), value) for name, value in arguments.values.items()]


def uses_between(old: Arguments, job: LiveJob) -> Callable[[str], Use]:
    """Return what tells whether an argument is hashed, as far as a saved job and a live one show that."""
    uses = {name: job.use_with(name, value) for name, value in old.values.items()}
    return lambda name: uses.get(name) or job.use_of(name)


def hashed_differences(old: Arguments, job: LiveJob) -> tuple[list[Found], list[InputChange]]:
    """Return what differs in the hashed arguments: the job's own changes, and those of its inputs' ids."""
    use_of = uses_between(old, job)
    found = Differ(Use.HASHED).between(argument_parts(old, use_of), argument_parts(job.arguments(), use_of))
    own: list[Found] = []
    inputs, unlikely = [], []
    for each in found:
        if jobs := _other_jobs(each.before, each.after):
            inputs.append(InputChange(each, jobs))
        elif Use.UNSURE in each.use and _is_beside_the_point(each, job):
            unlikely.append(each)
        else:
            own.append(each)
    own.sort(key=lambda each: Use.UNSURE in each.use)
    return (own if own or inputs else unlikely), inputs


def _is_beside_the_point(found: Found, job: LiveJob) -> bool:
    """Tell a resource, a cache, or an argument that the class has gained or lost, from a likely cause."""
    if len(found.steps) == 1 and (found.after is None or is_new_default(found, job)):
        return True
    return any(is_quiet_name(step) or step.startswith("._") for step in found.steps)


def is_new_default(found: Found, job: LiveJob) -> bool:
    """Tell whether this is an argument that the job's class has gained since, at its default."""
    if len(found.steps) != 1 or found.before is not None:
        return False
    name = found.steps[0][1:]
    default = parameters_of(job.job.__class__).get(name)
    value = job.job._sis_kwargs.get(name)
    return value is default or _is_empty(value) or bool(as_stand_in(value) == as_stand_in(default))


def _is_empty(value: Any) -> bool:
    """``*args`` and ``**kwargs`` have no default."""
    return type(value) in (tuple, dict) and not value


def _other_jobs(before: Node | None, after: Node | None) -> list[tuple[str, str]]:
    """Return the pairs of jobs if two paths or texts differ only in the jobs whose outputs they name."""
    if not before or not after or before.edges or after.edges:
        return []
    if JOB_IN_PATH.split(before.label) != JOB_IN_PATH.split(after.label):
        return []
    pairs = zip(JOB_IN_PATH.findall(before.label), JOB_IN_PATH.findall(after.label), strict=True)
    return [(old, new) for old, new in pairs if old != new]


def class_difference(old_id: str, new_id: str) -> list[Difference]:
    """Return the difference if the job's class has another name or module."""
    old, new = (job_id.partition(".")[0].replace("/", ".") for job_id in (old_id, new_id))
    return [Found((".__class__",), Use.BOTH, Node("name", old), Node("name", new)).difference()] if old != new else []


def unknown_cause(*, is_compared: bool) -> Difference:
    """Return what stands for a cause that the arguments do not show."""
    text = _NO_CAUSE if is_compared else "the cause is unknown, as the old arguments cannot be read"
    return Difference(kind="argument", path="", text=text, digest=digest_of(text))


def traits_of(arguments: Arguments, job: LiveJob, successors: Mapping[str, str]) -> Traits:
    """Return the hashed values with their places. Jobs are as far apart as they have traits that the other lacks.

    Args:
        arguments: Of ``job``, or of one like it.
        job: Tells which arguments are hashed.
        successors: The new class and hash of inputs whose ids have changed.
    """
    traits, seen = set(), {}
    parts = [part for part in argument_parts(arguments, job.use_of) if Use.HASHED in part.use]
    pending: list[tuple[str, Any]] = [
        (part.step, part.value) for part in parts if not (Use.UNSURE in part.use and is_quiet_name(part.step))
    ]
    while pending:
        path, value = pending.pop()
        (_, label, inner), _ = opened(value, Use.HASHED)
        if "/output" in label:
            label = JOB_IN_PATH.sub(lambda match: successors.get(match[0], match[0]), label)
        if not inner:
            traits.add((path, label))
        elif id(value) not in seen:
            seen[id(value)] = value
            pending += [(path + part.step, part.value) for part in inner]
    return frozenset(traits)
