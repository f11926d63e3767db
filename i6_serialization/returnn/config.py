"""A RETURNN config with its hash."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from i6_serialization.delayed.binding import HAS_SISYPHUS
from i6_serialization.delayed.job_argument import JobArgument
from i6_serialization.delayed.steering import Wrapper
from i6_serialization.emit.text.namespace import Namespace
from i6_serialization.emit.upstream import unshared
from i6_serialization.emit.writer import assignment, write
from i6_serialization.errors import ArgumentError
from i6_serialization.files import write_text
from i6_serialization.hashing.hashed_as import HashedAs
from i6_serialization.objects.base import readable
from i6_serialization.objects.pieces import (
    Deferred,
    Destination,
    Piece,
    destination_of_get,
    ended,
    pieces_of,
    texts_of,
    writing_for,
)
from i6_serialization.returnn.binding import ConfigBase
from i6_serialization.returnn.code import (
    PastedTexts,
    classes_that_imports_know,
    code_pieces,
    flattened_source,
    leaves,
    pasted_texts,
    with_constants_for_workers,
)
from i6_serialization.returnn.jobs import Options, as_written, is_called_by_job
from i6_serialization.returnn.networks import GET_NETWORK, network_files
from i6_serialization.returnn.package_copies import keeping_copies_first, with_copies_on_path
from i6_serialization.returnn.spacing import spaced
from i6_serialization.source.homes import has_module
from i6_serialization.source.search_path import note_search_path, own_folders, using_search_path
from i6_serialization.values.markers import unwrapped


class ReturnnConfig(HashedAs, JobArgument, ConfigBase):
    """The options and code of a RETURNN config file. Option values can be any object that `to_python` writes.

    The hash has ``config``, the staged networks, and the prolog and epilog as they were given to the constructor (or
    their ``_hash`` arguments instead). ``post_config`` and the layout options stay out of it.

    Args:
        config: The options that decide the result.
        post_config: The options that do not, such as ``log_verbosity``.
        staged_network_dict: For a network that changes during training: the first epoch of each stage, and its layers.
        python_prolog: Code before the options: text, a function, a class, a serializer object, or a list of these.
        python_prolog_hash: A value to hash in place of the prolog.
        python_epilog: Code after the options, of the same kinds as the prolog.
        python_epilog_hash: A value to hash in place of the epilog.
        hash_full_python_code: Hash the source of the functions and classes in that code, and not just their names.
        sort_config: Write the options, and the plain dicts inside them, in sorted order.
        pprint_kwargs: Only ``sort_dicts`` has an effect: whether to sort the dicts inside the options.
        black_formatting: With ``False``, each serializer object is written exactly as its ``get()`` returns it.

    Examples:
        >>> from i6_serialization import short_hash
        >>> config = ReturnnConfig({"batch_size": 100}, {"log_verbosity": 5})
        >>> short_hash(config) == short_hash(ReturnnConfig({"batch_size": 100}))
        True
        >>> print(config.text(), end="")
        #!rnn.py
        <BLANKLINE>
        batch_size = 100
        log_verbosity = 5
    """

    _part_labels: ClassVar[Mapping[Any, str]] = {
        "returnn_config": ".config",
        "returnn_networks": ".staged_network_dict",
        "python_prolog_hash": ".python_prolog",
        "python_epilog_hash": ".python_epilog",
    }

    if not TYPE_CHECKING:
        config, post_config = Options(), Options()
    _holds_post_config = False  # whether `config` does, as after a job has written the file

    def __init__(
        self,
        config: dict[str, Any],
        post_config: dict[str, Any] | None = None,
        staged_network_dict: dict[int, Any] | None = None,
        *,
        python_prolog: Any = None,
        python_prolog_hash: Any = None,
        python_epilog: Any = "",
        python_epilog_hash: Any = None,
        hash_full_python_code: bool = False,
        sort_config: bool = True,
        pprint_kwargs: dict[str, Any] | None = None,
        black_formatting: bool = True,
    ) -> None:
        def hashed(code: Any, given: Any, where: str) -> Any:
            if given is not None:
                return given
            return flattened_source(code, where) if hash_full_python_code else code

        self.config = config
        self.post_config = {} if post_config is None else post_config
        for name, options in (("config", self.config), ("post_config", self.post_config)):
            if not isinstance(options, Mapping):
                raise ArgumentError(f"{name} must be a dict of RETURNN options, not a {type(options).__qualname__}.")
        self.staged_network_dict = staged_network_dict
        self.python_prolog = python_prolog
        self.python_prolog_hash = hashed(python_prolog, python_prolog_hash, "python_prolog")
        self.python_epilog = python_epilog
        self.python_epilog_hash = hashed(python_epilog, python_epilog_hash, "python_epilog")
        self.hash_full_python_code = hash_full_python_code
        self.sort_config = sort_config
        self.pprint_kwargs = {"sort_dicts": sort_config, **(pprint_kwargs or {})}
        self.black_formatting = black_formatting
        self._search_path = note_search_path()
        self._pasted = pasted_texts(python_prolog, python_epilog)

    @functools.cached_property
    def _pasted(self) -> PastedTexts:
        return ()

    @functools.cached_property  # and so no part of the content hash; pickles of the first release lack it
    def _search_path(self) -> str:
        return note_search_path()

    def get(self, key: str, default: Any = None) -> Any:
        """Return an option from ``config`` or ``post_config``. A job gets the value inside `Unhashed` or `HashAs`.

        Args:
            key: The option's name.
            default: What to return if there is no such option.
        """
        if key in self.config and key in self.post_config and not self._holds_post_config:
            raise _in_both(key)
        value = self.post_config[key] if key in self.post_config else self.config.get(key, default)
        return unwrapped(value) if isinstance(value, Wrapper) and is_called_by_job(self) else value

    def update(self, other: ReturnnConfig) -> None:
        """Merge in the options of ``other``, append its prolog and epilog, and take over its staged networks.

        Args:
            other: The config whose options win.
        """
        staged = self.staged_network_dict if other.staged_network_dict is None else other.staged_network_dict
        _check_options({**self.config, **other.config}, {**self.post_config, **other.post_config}, staged)
        self.config.update(other.config)
        self.post_config.update(other.post_config)
        self.staged_network_dict = staged
        for name in ("python_prolog", "python_prolog_hash", "python_epilog", "python_epilog_hash"):
            setattr(self, name, _combined(getattr(self, name), getattr(other, name)))
        self._pasted += getattr(other, "_pasted", ())
        self.sort_config = other.sort_config
        self.pprint_kwargs.update(other.pprint_kwargs)
        self.black_formatting = other.black_formatting

    def check_consistency(self) -> None:
        """Raise `ArgumentError` if options contradict each other."""
        own = self.config
        if self._holds_post_config:
            own = {key: value for key, value in own.items() if key not in self.post_config}
        _check_options(own, self.post_config, self.staged_network_dict)

    def text(self) -> str:
        """Return the text of the config file. Nothing is written or copied."""
        with writing_for(Destination(is_config=True, before_writing=lambda work: None), self._options()):
            return self._serialize()

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the config file, and beside it any staged networks and package copies.

        If it imports your own code, a hidden record of that code is left beside it too, for the command ``status``.

        All text is made first, and each file is replaced atomically. Neither the object nor its hash changes,
        unless a job calls this: it then finds all options in ``config``, with the values that were written.

        Args:
            path: The config file.
        """
        folder = os.path.dirname(path)
        preparations: list[Callable[[str], None]] = []
        with writing_for(Destination(is_config=True, before_writing=preparations.append), self._options()):
            text = self._serialize()
        stages = self.staged_network_dict
        with using_search_path(self._search_path):
            networks = network_files(stages, sort_dicts=self._sorts_dicts()) if stages else {}
            if folder and not os.path.isdir(folder):
                os.makedirs(folder, exist_ok=True)
            for prepare in preparations:
                prepare(folder or os.curdir)
        for name, network in networks.items():
            os.makedirs(os.path.dirname(os.path.join(folder, name)), exist_ok=True)
            write_text(os.path.join(folder, name), network)
        write_text(path, text)
        self._record_code(os.fspath(path), text)
        if is_called_by_job(self):
            vars(self).update(config=as_written(self._options()), _holds_post_config=True)

    def _record_code(self, path: str, text: str) -> None:
        from i6_serialization.returnn.code_record import write_record  # reading source is slow to import

        if os.path.isfile(path) and not path.startswith("/dev/"):
            try:
                with using_search_path(self._search_path):
                    write_record(path, text)
            except Exception as error:  # the job can do without it
                warnings.warn(f"the code that {path} imports was not recorded: {error}", stacklevel=3)

    def _serialize(self) -> str:
        """Return the text. Recipes call and override this method of upstream's."""
        self.check_consistency()
        copied_from: list[str] = []
        for_foreign_code = destination_of_get.get()._replace(copied_from=copied_from)
        with writing_for(for_foreign_code, self._options()), using_search_path(self._search_path):
            pieces = self._file_pieces(for_foreign_code._replace(is_formatted=self.black_formatting, is_config=True))
            if copied_from:
                pieces = with_copies_on_path(pieces, dict.fromkeys(copied_from))
            text = spaced(ended(texts_of(pieces, is_config=True)))
            if known := classes_that_imports_know(pieces, text):
                text = spaced(ended(texts_of([piece for piece in pieces if piece not in known], is_config=True)))
        text = with_constants_for_workers(text)
        return keeping_copies_first(text) if copied_from else text

    def _file_pieces(self, destination: Destination) -> list[Piece]:
        pieces: list[Piece] = ["#!rnn.py\n\n", GET_NETWORK + "\n" if self.staged_network_dict else ""]
        pieces += [*code_pieces(self.python_prolog, "python_prolog", destination, self._pasted), "\n"]
        pieces += [*self._option_pieces(destination), "\n"]
        epilog = code_pieces(self.python_epilog, "python_epilog", destination, self._pasted)
        if "config" not in self._options() and any("update(**config)" in p for p in epilog if isinstance(p, str)):
            pieces.append("config = {}\n")  # the epilog repeats a line of upstream's files, which define this name
        return pieces + epilog

    def _options(self) -> dict[str, Any]:
        return {**self.config, **self.post_config}

    def _sorts_dicts(self) -> bool:
        return bool(self.pprint_kwargs.get("sort_dicts", self.sort_config))

    def _option_pieces(self, destination: Destination) -> list[Piece]:
        options = self._options()
        names = sorted(options, key=str) if self.sort_config else list(options)

        def write_options(namespace: Namespace) -> str:
            # Upstream's text shares nothing. That matters to whoever edits in place: pretraining, or the file's code.
            edited = {name for name in names if name == "network" or namespace.foreign_code.mentions(name)}
            statements = [assignment(n, unshared(options[n]) if n in edited else options[n]) for n in names]
            return write(statements, namespace, sort_dicts=self._sorts_dicts(), as_upstream=True)

        return [Deferred(names, write_options, keeps_imports_below=True)]

    def _hashed_value(self) -> Any:
        hashed = {
            "returnn_config": self.config,
            "python_prolog_hash": self.python_prolog_hash,
            "python_epilog_hash": self.python_epilog_hash,
        }
        if self.staged_network_dict:
            hashed["returnn_networks"] = self.staged_network_dict
        return hashed

    def _unhashed_parts(self) -> Mapping[str, Any]:
        parts: dict[str, Any] = {"post_config": self.post_config}
        for name in ("python_prolog", "python_epilog"):
            code, hashed = getattr(self, name), getattr(self, f"{name}_hash")
            if code is hashed:
                continue
            written, counted = ([id(part) for _, part in leaves(parts)] for parts in (code, hashed))
            if written != counted and not (isinstance(code, str) and isinstance(hashed, str) and code == hashed):
                parts[f"{name}_text"] = code
        return parts

    def _shown(self) -> dict[str, Any]:
        names = ("post_config", "staged_network_dict", "python_prolog", "python_epilog")
        return {"config": self.config, **{name: getattr(self, name) for name in names if getattr(self, name)}}

    def __repr__(self) -> str:
        return readable(self)


class ReturnnConfigV2(ReturnnConfig):
    """A `ReturnnConfig`, with the same hash, that keeps the habits of upstream's class of this name.

    Options and dicts stay in their order. The recipe's whole ``sys.path`` and every `ExternalImport` come before the
    options, so that their values can be imported. The parameters are those of `ReturnnConfig`.
    """

    def _sorts_dicts(self) -> bool:
        return False

    def _option_pieces(self, destination: Destination) -> list[Piece]:
        options = self._options()
        external = [part for _, part in leaves(self.python_epilog) if hasattr(part, "import_path")]

        def write_options(namespace: Namespace) -> str:
            for folder in filter(os.path.isdir, own_folders()):
                if not os.path.exists(os.path.join(folder, "rnn.py")):
                    namespace.need_folder(folder)
            with _in_serialize_config():
                return write([assignment(name, value) for name, value in options.items()], namespace)

        paths = [piece for part in external for piece in pieces_of(part, destination)]
        return [*paths, Deferred(list(options), write_options, keeps_imports_below=True)]


@contextlib.contextmanager
def _in_serialize_config() -> Iterator[None]:
    """Make i6_core's ``in_serialize_config()`` true. A ``__reduce__`` asks it, to give the config another value."""
    name = "i6_core.serialization.serialization_v2"
    module = importlib.import_module(name) if HAS_SISYPHUS and has_module(name) else None
    with getattr(module, "_set_in_serialize_config_ctx", contextlib.nullcontext)():
        yield


def _in_both(key: str) -> ArgumentError:
    return ArgumentError(f"{key!r} is in both config and post_config; keep it in one of them (only config is hashed).")


def _check_options(config: Mapping[str, Any], post_config: Mapping[str, Any], staged_networks: Any) -> None:
    for key in post_config:
        if key in config:
            raise _in_both(key)
    if staged_networks and "network" in config:
        raise ArgumentError("config has a 'network' although there is a staged_network_dict; keep one of them.")
    if config.get("log_verbosity") is not None:
        raise ArgumentError("'log_verbosity' in config would enter the hash; move it to post_config.")


def _combined(own: Any, other: Any) -> Any:
    """The nesting of the result reaches the hash, so it must not be flattened."""
    for empty, rest in ((own, other), (other, own)):
        if empty is None or (isinstance(empty, str) and not empty):
            return rest
    return f"{own}\n{other}" if isinstance(own, str) and isinstance(other, str) else [own, other]
