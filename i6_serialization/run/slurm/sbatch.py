"""Call ``sbatch`` without the variables that would override the options in a job's script."""

from __future__ import annotations

import os
import shlex
import uuid
from pathlib import Path
from typing import Any

import submitit

from i6_serialization.run.resources import Resources

# From "INPUT ENVIRONMENT VARIABLES" in the manual of sbatch, each after SBATCH_.
# With these, the engine could not find its jobs or their logs, or would wait for each job in turn.
_NEVER_USED = ("ARRAY_INX", "ERROR", "JOB_NAME", "OPEN_MODE", "OUTPUT", "WAIT")
_OVERRIDDEN_BY = {
    "partition": ("PARTITION",),
    "time": ("TIMELIMIT",),
    "memory": ("MEM_PER_CPU", "MEM_PER_GPU", "MEM_PER_NODE"),
    "gpus_per_core": ("GPUS", "GPUS_PER_NODE", "GPUS_PER_TASK"),
    "threads_per_core": ("CPUS_PER_GPU",),
    "openmpi_oversubscribe": ("EXCLUSIVE",),
}


def overridden_variables(resources: Resources) -> dict[str, str]:
    """Return the ``SBATCH_*`` variables of this process that sbatch must not see, with their values."""
    names = [*_NEVER_USED]
    for resource, variables in _OVERRIDDEN_BY.items():
        if getattr(resources, resource):
            names += variables
    if resources.gpus_per_core and "gpu" in os.environ.get("SBATCH_GRES", ""):
        names.append("GRES")
    return {name: os.environ[name] for name in map("SBATCH_{}".format, names) if name in os.environ}


class Submitter(submitit.SlurmExecutor):
    """submitit's executor, which hides the variables ``hidden`` from sbatch but not from the job."""

    def __init__(self, folder: str, hidden: dict[str, str]) -> None:
        super().__init__(folder, max_pickle_size_gb=float("inf"))
        self._hidden = hidden

    def exports(self) -> list[str]:
        """Return the lines that give a job the variables back, as defaults for jobs of its own."""
        return [f"export {name}={shlex.quote(value)}" for name, value in self._hidden.items()]

    def _make_submission_command(self, submission_file_path: Path) -> list[str]:
        unset = [word for name in self._hidden for word in ("-u", name)]
        return ["env", *unset, *super()._make_submission_command(submission_file_path)]

    def _internal_process_submissions(self, delayed_submissions: list[Any]) -> list[Any]:
        if len(delayed_submissions) == 1:
            return super()._internal_process_submissions(delayed_submissions)
        # submitit would leave an array to an executor of its own class.
        files = [self.folder / f"{uuid.uuid4().hex}.pkl" for _ in delayed_submissions]
        for call, file in zip(delayed_submissions, files, strict=True):
            call.dump(file)
        self.parameters["map_count"] = len(files)
        array_id = self._submit_command(self._submitit_command_str).job_id
        jobs = [self.job_class(self.folder, f"{array_id}_{index}") for index in range(len(files))]
        for job, file in zip(jobs, files, strict=True):
            job.paths.move_temporary_file(file, "submitted_pickle")
        return jobs
