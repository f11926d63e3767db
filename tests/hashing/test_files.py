"""`ByContent(value, files=True)`."""

import copy
import os
import pickle
import tracemalloc

import pytest

import i6_serialization as i6
from i6_serialization import ByContent, short_hash
from i6_serialization.hashing.content import files, logic_parts
from tests.support import execute, write_files


def hashed(value):
    return short_hash(ByContent(value, files=True))


@pytest.fixture
def file(tmp_path):
    write_files(tmp_path, {"data/inner/a.txt": "1"})
    return tmp_path / "data/inner/a.txt"


HOLDERS = {
    "pathlib": lambda file: file,
    "folder": lambda file: file.parent.parent,
    "Path": lambda file: i6.Path(str(file), hash_overwrite="A"),
    "Variable": lambda file: i6.Variable(str(file)),
    "nested": lambda file: {"a": [ByContent(file)]},
    "closure": lambda file: lambda: file.read_text(),
}


@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_the_content_counts_only_if_asked_for(file, holder):
    def hashes():
        wrapper = ByContent(holder(file), files=True)
        inside = short_hash(i6.Assign("a", wrapper)), i6.content_hash([wrapper]), logic_parts((wrapper,))
        return short_hash(wrapper), *inside

    before, plain = hashes(), short_hash(ByContent(holder(file)))
    os.utime(file, (0, 0))
    assert hashes() == before
    file.write_text("2")
    assert all(one != other for one, other in zip(before, hashes(), strict=True))
    assert short_hash(ByContent(holder(file))) == plain


def test_a_folder_counts_by_names_and_follows_links(file, tmp_path):
    folder = tmp_path / "data"
    write_files(tmp_path, {"outside/b.txt": "1"})
    for name, target in {"loop": ".", "self": "self", "broken": "nowhere", "out": "../outside"}.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    seen = [hashed(folder)]
    write_files(folder, {"__pycache__/a.pyc": "", ".git/index": "", ".checkpointing/a.entry": ""})
    assert hashed(folder) == seen[0]
    for change in ((folder / "empty").mkdir, lambda: file.rename(folder / "a.txt"), (folder / "out/b.txt").unlink):
        change()
        seen.append(hashed(folder))
    assert len(set(seen)) == 4


def test_what_a_job_makes_or_is_unhashed_is_not_read(tmp_path):
    missing = tmp_path / "missing"
    value = [i6.Path("out", creator="Job.abc"), i6.Unhashed(missing), str(missing)]
    assert hashed(value) == short_hash(ByContent(value))
    with pytest.raises(i6.UnstableHashError, match=r"value\['a'\].*cannot read.*missing"):
        hashed({"a": missing})
    with pytest.raises(i6.UnstableHashError, match=r"^cannot hash value\[0\]: in the wrapped value\['a'\]: ByContent"):
        i6.content_hash([ByContent({"a": missing}, files=True)])
    with pytest.warns(UserWarning, match="pathlib.Path"):
        ByContent(str(missing), files=True)


def test_a_large_file_takes_little_memory_and_is_read_again_after_a_change(file, monkeypatch):
    monkeypatch.setattr(files, "_SETTLED_NS", 0)
    os.truncate(file, 2**25)
    os.utime(file, (0, 0))
    hashed(file.parent)
    files._read_once.cache_clear()
    tracemalloc.start()
    before = hashed(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22
    with file.open("r+") as stream:
        stream.write("2")
    os.utime(file, (0, 0))
    assert hashed(file) != before


def test_the_option_survives_copies_pickles_and_json(file):
    wrapper = ByContent(file, files=True)
    for twin in (copy.deepcopy(wrapper), pickle.loads(pickle.dumps(wrapper)), i6.json_loads(i6.json_dumps(wrapper))):
        assert short_hash(twin) == short_hash(wrapper) != short_hash(ByContent(file))
    assert vars(ByContent(1)) == {"value": 1}
    assert execute(i6.to_python({"a": wrapper}))["a"] == file


def test_a_cached_call_follows_the_file(file, tmp_path):
    calls = []

    @i6.checkpoint(tmp_path / "cache", on_error="raise")
    def read(path):
        calls.append(path)
        return path.read_text()

    for text in "1121":
        file.write_text(text)
        assert read(ByContent(file, files=True)) == text
    assert len(calls) == 2


def test_check_points_to_the_option(file):
    def advice(value):
        return [problem.message for problem in i6.check(i6.Collection([i6.Assign("a", value)]))]

    path = i6.Path(str(file), hash_overwrite="A")
    assert any("files=True" in message for message in advice(ByContent(path)))
    assert advice(ByContent(path, files=True)) == advice(path) == []


@pytest.mark.parametrize("names", [["a.wav", "b.wav"], ("a.wav",), {"a.wav"}, frozenset({"a.wav"}), {"dev": "a.wav"}])
def test_a_container_of_strings_warns_that_no_file_is_read(names, recwarn):
    ByContent(names)
    assert not recwarn
    with pytest.warns(UserWarning, match=r"reads no file for the strings in .*a\.wav.*pathlib\.Path") as caught:
        ByContent(names, files=True)
    assert caught[0].filename == __file__


def test_a_container_that_is_empty_or_holds_a_path_gives_no_warning(tmp_path, recwarn):
    for value in ([], {}, ["dev", tmp_path], {"dev": tmp_path}, {tmp_path: "dev"}):
        ByContent(value, files=True)
    assert not recwarn
