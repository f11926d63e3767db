"""What a rehearsal gives: the config files of a job, in a temporary stand-in for its folder."""

from __future__ import annotations

from attrs import Factory, define


@define
class ConfigFile:
    """One config file as it was written."""

    path: str  # in the temporary folder
    text: str  # with the paths that the real job will write
    beside: list[str] = Factory(list)  # the package copies and staged networks that were written with it


@define
class Draft:
    """The files that one job or bare config writes, and what RETURNN will find around them."""

    folder: str  # stands in for the job's folder, and has `work` and `output`
    real_folder: str = ""
    files: list[ConfigFile] = Factory(list)
    error: str = ""  # why the config cannot be written
    doubt: str = ""  # why the files may not be what the job writes
    unset_variables: list[str] = Factory(list)
    #: The paths that other jobs have yet to make, each with the address that it is cloned from, or "".
    awaited: dict[str, str] = Factory(dict)
    environment: dict[str, str] = Factory(dict)
    python: str = ""
    returnn_root: str = ""
