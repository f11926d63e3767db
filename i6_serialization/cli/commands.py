"""The list of commands, with what ``--help`` says of each. A command ``x`` is carried out by ``cli/x.py``."""

from __future__ import annotations

from typing import NamedTuple


class Command(NamedTuple):
    """What a command is for, a typical call, and what the exit statuses 0 and 1 tell."""

    summary: str
    example: str
    status_0: str = "done"
    status_1: str = ""


COMMANDS = {
    "status": Command(
        "compare the recipes with what really ran",
        "status config/asr.py",
        "the results in the work folder are what the recipes say",
        "a job will run again, is reused though different, or has stale files",
    ),
    "accept": Command(
        "settle what status reports: keep the old results, or compute new ones",
        "accept config/asr.py --keep --only ctc/base --reason 'the corpus has only moved'",
        "all that was selected is decided",
        "a decision was refused; the others are recorded",
    ),
    "table": Command(
        "print a table of experiments: what differs, and their results",
        "table config/asr.py --result wer --format markdown",
    ),
    "show": Command(
        "print the text of a config, or of those that a graph's jobs write",
        "show config/asr.py --only 'ctc/*/training'",
    ),
    "write": Command("write each config to a file in DIR/NAME.HASH/", "write recipe.py:config -o out"),
    "hash": Command("print the hash of each config", "hash recipe.py:config"),
    "check": Command(
        "find mistakes before a job is queued", "check config/asr.py --load", "no problems", "there are problems"
    ),
    "explain": Command("show what is hashed, and what is not", "explain recipe.py:config"),
    "diff": Command(
        "show why two hashes differ", "diff recipe.py:small recipe.py:large", "the hashes are equal", "they differ"
    ),
    "lock": Command(
        "record the hashes in a lock file",
        "lock config/asr.py",
        "the lock file is written",
        "with --add: a locked hash has changed or vanished, and nothing is written",
    ),
    "verify": Command(
        "compare the hashes with a lock file",
        "verify config/asr.py --strict",
        "every locked hash is unchanged",
        "a hash has changed or vanished; with --strict also a warning, or something that is not locked",
    ),
    "cache": Command("list, tabulate, show and prune cached calls", "cache prune --older-than 30d --dry-run"),
    "migrate": Command(
        "change a recipe's imports from the serializers of i6_core and i6_experiments to these",
        "migrate recipe/my_experiments --write",
        status_1="a file could not be migrated",
    ),
    "completion": Command(
        "print a script that completes commands and options in your shell",
        "completion bash > ~/.local/share/bash-completion/completions/i6-serialization",
    ),
}
