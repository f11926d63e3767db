"""How a job's saved arguments differ from the recipe's, although the id is the same."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from i6_serialization.analysis.parts.steps import attribute_step
from i6_serialization.analysis.snapshot import Node
from i6_serialization.decisions.file import KEEP_ID
from i6_serialization.decisions.ids import moves_of
from i6_serialization.work.arguments import Arguments
from i6_serialization.work.causes import argument_parts, hashed_differences, is_new_default
from i6_serialization.work.differences import Differ, Found
from i6_serialization.work.levels import Part, Use
from i6_serialization.work.live import LiveJob
from i6_serialization.work.quiet import ACCEPTED, QuietList, name_in
from i6_serialization.work.snippets import differs_only_in_snippets


def argument_differences(job: LiveJob, quiet: QuietList) -> list[tuple[Found, str]]:
    """Return each difference between the job's folder and the live job, with the reason if it is quiet."""
    old = job.folder.arguments().beside(job.job)
    if _are_equal(old, job.arguments(is_exact=False)):
        return []
    new = job.arguments()
    differ = Differ(Use.WRITTEN, (old.setup, new.setup))
    found = differ.between(*(argument_parts(each, lambda name: Use.BOTH) for each in (old, new)))
    found += _later_edits(differ, old, new, found)
    kept = {each.steps for each in kept_changes(job)}
    return [
        (each, quiet.reason(each.steps) or _harmless(each, job) or ACCEPTED * _is_kept(each, kept))
        for each in _without_echoes(found)
    ]


def has_same_arguments(job: LiveJob) -> bool:
    """Tell quickly that no argument differs. The answer follows from the folder and `pickled_arguments` alone."""
    return _are_equal(job.folder.arguments().beside(job.job), job.arguments(is_exact=False))


def kept_changes(job: LiveJob) -> list[Found]:
    """Return the hashed changes that ``accept --keep`` covers, since its decision is keyed by the job's own id."""
    if not any(move.action == KEEP_ID for move in moves_of(job.job)):
        return []
    own, inputs = hashed_differences(job.folder.arguments().beside(job.job), job)
    return [*own, *(change.found for change in inputs)]


def _is_kept(found: Found, places: set[tuple[str, ...]]) -> bool:
    """What is only written, such as the file behind a ``hash_overwrite``, can change again under the same decision."""
    steps = found.steps[1:] if found.steps[0] == ".job" else found.steps
    if steps[-1] == ".path" and (*steps[:-1], ".code_object") in places:  # an import's name, as it is written
        return True
    return Use.HASHED in found.use and any(steps[:end] in places for end in range(len(steps) + 1))


def _without_echoes(found: list[Found]) -> list[Found]:
    """Drop an option that the job has set from the argument of the same name."""
    arguments = {(name_in(each.steps[0]), _values_of(each)) for each in found if len(each.steps) == 1}
    return [e for e in found if len(e.steps) == 1 or (name_in(e.steps[-1]), _values_of(e)) not in arguments]


def _are_equal(old: Arguments, new: Arguments) -> bool:
    with contextlib.suppress(RecursionError):
        return old.values == new.values and old.held_configs() == new.held_configs()
    return False


def _later_edits(differ: Differ, old: Arguments, new: Arguments, known: list[Found]) -> Iterator[Found]:
    """Yield what differs in the job's own copy of a config, and not already in an argument."""
    old_parts, new_parts = (
        [Part(attribute_step(name), Use.BOTH, config) for name, config in each.held_configs().items()]
        for each in (old, new)
    )
    told = {_values_of(found) for found in known}
    for found in differ.between(old_parts, new_parts):
        if _values_of(found) not in told:
            yield found._replace(steps=(".job", *found.steps))


def _values_of(found: Found) -> tuple[str, ...]:
    return tuple(node.key if node and node.label != "None" else "" for node in (found.before, found.after))


def _harmless(found: Found, job: LiveJob) -> str:
    """Return why a difference comes from a class's version or from pickling, rather than from the recipe."""
    is_one_sided = found.before is None or found.after is None
    if len(found.steps) == 1 and is_one_sided:
        is_harmless = found.after is None or is_new_default(found, job)
        return "the class has gained or lost this argument" if is_harmless else ""
    if is_one_sided and found.is_attribute:
        return "the class has gained or lost this attribute"
    if name_in(found.steps[0]).endswith("crp"):
        return "a RASR job hashes what it takes from this"
    texts = [node.value for node in (found.before, found.after) if node and node.kind == "literal"]
    if [type(text) for text in texts] == [str, str] and differs_only_in_snippets(*texts):
        return "ready-made code, in our words instead of upstream's"
    if any(step.startswith("._") and step != ".__class__" and not _is_in_code(found) for step in found.steps[1:]):
        return "a private attribute"
    is_hashed = found.use is Use.BOTH and job.use_of(found.steps[0][1:]) is Use.BOTH
    if is_hashed and not is_one_sided and not (_is_data(found.before) and _is_data(found.after)):
        return "it is hashed alike"
    return ""


def _is_in_code(found: Found) -> bool:
    return found.steps[-1] == ".code"


def _is_data(node: Node | None) -> bool:
    return node is not None and (node.kind == "literal" or "/" in node.label or node.label.startswith("<"))
