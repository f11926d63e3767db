"""``table --result``: the results that follow from each row's job. They are found through the graph alone.

The links in ``output/`` move only when a new job has finished, so they may show the result of an earlier experiment.
"""

from __future__ import annotations

import difflib
import functools
import gzip
import os
from collections import defaultdict
from typing import Any, NamedTuple

from i6_serialization.analysis.parts.job_graph import graph_jobs
from i6_serialization.cli.saved_values import saved_value
from i6_serialization.cli.table_jobs import Experiment, has_config
from i6_serialization.cli.terminal import note
from i6_serialization.errors import ArgumentError, SerializationError
from i6_serialization.table import Cell, flatten, is_same
from i6_serialization.table.building import sort_key
from i6_serialization.table.result_files import MAX_RESULT_BYTES, final_scores, result_in
from i6_serialization.table.result_names import Outputs, headings_of, matching_results
from i6_serialization.values.contents import is_job
from i6_serialization.work.folder import JobFolder
from i6_serialization.work.stand_ins import read_pickle

_SCORES = "learning_rates"


class _Output(NamedTuple):
    """A file that a job makes."""

    folder: str  # the job's
    file: str
    is_pickled: bool = False


class _Graph:
    """Tells which registered outputs follow from a job."""

    def __init__(self, graph: Any) -> None:
        self.jobs = {job._sis_id(): job for job, _ in graph_jobs(graph)} if graph else {}
        self._users: dict[str, dict[str, Any]] = defaultdict(dict)
        for job_id, job in self.jobs.items():
            for path in job._sis_inputs:
                if is_job(path.creator):
                    self._users[path.creator._sis_id()][job_id] = job
        self._outputs: dict[str, dict[str, _Output]] = defaultdict(dict)
        for target in graph.targets if graph else ():
            path = getattr(target, "_sis_path", None)  # a report or callback has none
            if path is not None and is_job(path.creator):
                self._add_output(target.name, path)

    def _add_output(self, name: str, path: Any) -> None:
        job = path.creator
        output = _Output(job._sis_path(abspath=True), path.get_path(), bool(getattr(path, "pickle", False)))
        for prefix in getattr(job, "_sis_alias_prefixes", None) or [""]:
            self._outputs[job._sis_id()][os.path.join(prefix, str(name))] = output

    def outputs_after(self, job_id: str) -> dict[str, _Output]:
        """Return by name the outputs of a job and of those after it, up to the next experiment."""
        first = self.jobs[job_id]
        reached, seen = [job_id], {job_id}
        for current in reached:
            for user_id, user in self._users[current].items():
                if user_id not in seen and not _is_next_experiment(user, first):
                    reached.append(user_id)
                seen.add(user_id)
        # Of two outputs with one name, the nearer counts.
        return {name: output for current in reversed(reached) for name, output in self._outputs[current].items()}


def _is_next_experiment(job: Any, first: Any) -> bool:
    """The scores of a fine-tuned model are not those of the model that it started from."""
    if f"out_{_SCORES}" in vars(job):
        return True
    return type(job) is type(first) and bool(job.get_aliases()) and has_config(job)


class Results:
    """Reads the results of experiments.

    Args:
        graph: The Sisyphus graph, or ``None``. A job that is not in it has only the files of its own ``output/``.
        experiments: The rows.
    """

    def __init__(self, graph: Any, experiments: list[Experiment]) -> None:
        self._experiments = experiments
        self._is_finished = functools.cache(lambda folder: JobFolder(folder, folder).is_finished)
        self._value_of = functools.cache(self._read)
        self._scores_in = functools.cache(self._read_scores)
        known = _Graph(graph)
        self._outputs = [
            known.outputs_after(each.job_id) if each.job_id in known.jobs else _own_outputs(each.folder)
            for each in experiments
        ]
        #: For each experiment, its results so far.
        self.cells: list[dict[str, Cell]] = [{} for _ in experiments]
        #: The columns so far, also those that are empty.
        self.headings: list[str] = []

    def add(self, pattern: str) -> None:
        """Add the outputs and scores of this name."""
        scores = [self._scores_in(each.folder) for each in self._experiments]
        output_names = {name for outputs in self._outputs for name in outputs}
        score_names = {name for each in scores for name in each}
        wanted = set(matching_results(pattern, output_names | score_names))
        if not wanted:
            self._tell_of_unknown(pattern, {name.rpartition("/")[2] for name in output_names} | score_names)
            self.headings.append(pattern)
            return
        rows = [
            Outputs(each.name, [alias for alias in each.aliases if alias != each.name], sorted(wanted & set(outputs)))
            for each, outputs in zip(self._experiments, self._outputs, strict=True)
        ]
        columns: dict[str, dict[str, Any]] = {}
        for position, headings in enumerate(headings_of(rows, pattern)):
            values = {heading: self._value_of(self._outputs[position][name]) for name, heading in headings.items()}
            for name in sorted(wanted & set(scores[position])):
                values[f"{name} (RETURNN)" if name in values else name] = scores[position][name]
            for heading, value in values.items():
                cells = {} if value is None else flatten(value, heading, with_classes=False)
                if any(not is_same(self.cells[position].get(name, cell), cell) for name, cell in cells.items()):
                    raise ArgumentError(f"--result {pattern} and another both give a column {heading!r}; drop one.")
                columns.setdefault(heading, {}).update(cells)
                self.cells[position].update(cells)
        for heading in sorted(columns, key=sort_key):
            self.headings += columns[heading] or [heading]

    def _tell_of_unknown(self, pattern: str, names: set[str]) -> None:
        near = difflib.get_close_matches(pattern, names, 3) or sorted(names)[:8]
        others = f"; there are {', '.join(near)}" if near else ""
        note(f"no registered output or final score named {pattern!r} follows from these rows{others}")

    def _read(self, output: _Output) -> Any:
        """A file may be half written while its job runs, or be left from a run that failed."""
        if not self._is_finished(output.folder) or not os.path.exists(output.file):
            return None
        try:
            return _pickled_result(output.file) if output.is_pickled else result_in(output.file)
        except (OSError, SerializationError) as error:
            note(f"a cell stays empty: {error}")
            return None

    def _read_scores(self, folder: str) -> dict[str, Any]:
        file = os.path.join(folder, "output", _SCORES)
        if not self._is_finished(folder) or not os.path.isfile(file):
            return {}
        try:
            return final_scores(file)
        except (OSError, SerializationError) as error:
            note(f"its scores are left out: {error}")
            return {}


def _pickled_result(file: str) -> Any:
    """Read a ``Variable(..., pickle=True)`` without running what the file says."""
    try:
        with gzip.open(file) as packed:
            data = packed.read(MAX_RESULT_BYTES + 1)
        return file if len(data) > MAX_RESULT_BYTES else saved_value(read_pickle(data))
    except Exception as error:  # a damaged pickle can raise almost anything
        raise SerializationError(f"{file} holds no gzipped pickle ({error!s:.100}).") from None


def _own_outputs(folder: str) -> dict[str, _Output]:
    place = os.path.join(folder, "output")
    names = os.listdir(place) if os.path.isdir(place) else []
    return {name: _Output(folder, os.path.join(place, name)) for name in names}
