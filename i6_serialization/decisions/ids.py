"""Gives jobs the ids that were decided, in a process whose ``settings.py`` calls `guard`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import Any

from i6_serialization.decisions.file import KEEP_ID, KEEP_RESULT, NEW_ID, RUN_AGAIN, Decision, read_decisions
from i6_serialization.errors import DecisionError

GUARD_LINES = "from i6_serialization import guard\nguard(globals(), hours=1)"


class Decisions:
    """The decisions of one file, by the job that they are about."""

    def __init__(self, file: str, decisions: Iterable[Decision]) -> None:
        self.file = file
        self.count = 0
        self._moves: dict[str, Decision] = {}
        self._reruns: dict[str, Decision] = {}
        self._kept: dict[str, set[str]] = {}  # the digests of the differences, by job
        self._own_ids: dict[str, str] = {}  # decided id -> the id that the job's arguments give
        for decision in decisions:
            self._add(decision)
        self._move_targets = {moved_id(move): move for move in self._moves.values()}
        self._refuse_circles()

    def _add(self, decision: Decision) -> None:
        self.count += 1
        job_id = decision.job_id
        if decision.action == KEEP_RESULT:
            self._kept.setdefault(job_id, set()).add(decision.detail)
        elif decision.action == RUN_AGAIN:
            self._reruns[job_id] = decision
        elif self._moves.setdefault(job_id, decision)[:3] != decision[:3]:
            raise self._contradiction(decision, self._moves[job_id])
        if job_id in self._reruns and job_id in self._moves and self._moves[job_id].action == KEEP_ID:
            raise self._contradiction(self._moves[job_id], self._reruns[job_id])

    def _contradiction(self, *pair: Decision) -> DecisionError:
        first, second = sorted(decision.line for decision in pair)
        return DecisionError(
            f"{self.file}:{second}: this line and line {first} decide differently about {pair[0].job_id}; delete one."
        )

    def _refuse_circles(self) -> None:
        starts: dict[str, str] = {}  # the id from which each id was first reached
        for start in self._moves:
            job_id = start
            while job_id in self._moves and job_id not in starts:
                starts[job_id] = start
                job_id = moved_id(self._moves[job_id])
            if starts.get(job_id) == start:
                raise DecisionError(f"{self.place(self._moves[job_id])}: the ids go round in a circle; delete a line.")

    def place(self, decision: Decision) -> str:
        """Return the file and line of ``decision``."""
        return f"{os.path.relpath(self.file)}:{decision.line}"

    def moves_from(self, job_id: str) -> list[Decision]:
        """Return the decisions that lead from ``job_id`` to the id that is used instead, in order."""
        moves = []
        while job_id in self._moves:
            moves.append(self._moves[job_id])
            job_id = moved_id(moves[-1])
        return moves

    def moves_to(self, job_id: str) -> list[Decision]:
        """Return the decisions by which a job of this process has got ``job_id``."""
        return self.moves_from(self._own_ids[job_id]) if job_id in self._own_ids else []

    def may_run_again(self, job_id: str) -> bool:
        """Tell whether the researcher has asked for this job to run, although it has a predecessor."""
        return job_id in self._reruns or any(move.action == NEW_ID for move in self.moves_to(job_id)[-1:])

    def replaced_hashes(self, job_id: str) -> set[str]:
        """Return the job's hash, and those of the jobs in whose place it was let run, by one decision or several."""
        earlier: set[str] = set()
        while job_id not in earlier:
            earlier.add(job_id)
            if (move := self._move_targets.get(job_id)) and move.action == NEW_ID:
                job_id = move.job_id
            elif job_id in self._reruns:
                job_id = moved_id(self._reruns[job_id])
        return {split_id(each)[1] for each in earlier}

    def is_kept(self, job_id: str, digest: str) -> bool:
        """Tell whether the difference with this digest was called harmless for this job."""
        return digest in self._kept.get(job_id, ())

    def keeps(self, job_id: str) -> bool:
        """Tell whether ``accept --keep`` has given this job its result, in spite of some difference."""
        return job_id in self._kept or any(move.action == KEEP_ID for move in self.moves_to(job_id)[-1:])

    def decided_hash(self, job_class: type, own_hash: str) -> str:
        """Return the hash for a job that is being made, and refuse to give two different jobs one id."""
        own_id = f"{_job_name(job_class)}.{own_hash}" if self._moves else ""
        if own_id not in self._moves and own_id not in self._move_targets:
            return own_hash
        moves = self.moves_from(own_id)
        job_id = moved_id(moves[-1]) if moves else own_id
        other_id = self._own_ids.get(job_id, own_id)
        if other_id != own_id and job_id in sys.modules["sisyphus.job"].created_jobs:
            both = [*moves, *self.moves_from(other_id)]
            keep = next((move for move in both if move.action == KEEP_ID), both[0])
            raise DecisionError(
                f"{self.place(keep)}: by this line, two different jobs of the recipes would share the id {job_id}, "
                f"and one result. Delete the line, so that {keep.name or keep.job_id} gets an id of its own."
            )
        self._own_ids[job_id] = own_id
        return moves[-1].detail if moves else own_hash


def split_id(job_id: str) -> tuple[str, str]:
    """Return the module path and class in a job id, and its hash. Only the hash can hold dots."""
    name, _, digest = job_id.partition(".")
    return name, digest


def moved_id(decision: Decision) -> str:
    """Return the id that a job gets from a decision that moves it."""
    return f"{split_id(decision.job_id)[0]}.{decision.detail}"


def _job_name(job_class: type) -> str:
    module = job_class.__module__.removeprefix(f"{sys.modules['sisyphus.global_settings'].RECIPE_PREFIX}.")
    return f"{module.replace('.', '/')}/{job_class.__name__}"


_file: str | None = None
_decisions: Decisions | None = None


def put_in_force(file: str) -> None:
    """Let the decisions in ``file`` hold in this process. The file is read when they are first needed."""
    global _file, _decisions
    _file, _decisions = file, None


def in_force() -> Decisions | None:
    """Return the decisions that hold in this process, or ``None`` if `guard` has not been called."""
    global _decisions
    if _file and _decisions is None:
        _decisions = Decisions(_file, read_decisions(_file))
    return _decisions


def moves_of(job: Any) -> list[Decision]:
    """Return the decisions from which the id of a live job comes; for most jobs there are none."""
    return _decisions.moves_to(job._sis_id()) if _decisions else []


def own_id(job: Any) -> str:
    """Return the id that a job's arguments give, which it would have without any decision."""
    moves = moves_of(job)
    return moves[0].job_id if moves else str(job._sis_id())
