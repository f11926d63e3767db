"""Queued Slurm jobs of the first release name these here."""

from i6_serialization.run.slurm.jobs import Job as Job
from i6_serialization.run.slurm.jobs import _run_job as _run_job
