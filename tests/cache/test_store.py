import os
import pathlib
import signal
import subprocess
import sys
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import CheckpointNotExist, PickleFileCache
from i6_serialization.cache.errors import DamagedEntryError
from i6_serialization.cache.folder import survey
from tests.support import environment, run_code, run_python

SAMPLES = pathlib.Path(__file__).parent / "samples"


def test_format_1_stays_readable(folder):
    folder.mkdir()
    (folder / "sample.entry").write_bytes(bytes.fromhex((SAMPLES / "format_1.hex").read_text()))
    assert PickleFileCache().retrieve("sample") == {"wer": 4.5, "words": ["a", "b"]}
    (description,) = PickleFileCache().descriptions("sam")
    assert (description["function"], description["previews"]) == ("scoring.score", {"beam": "12"})


def test_every_cut_and_every_changed_byte_is_noticed(folder):
    cache = PickleFileCache()
    cache.save("key", [1, "two"])
    path = folder / "key.entry"
    whole = path.read_bytes()
    for position in range(len(whole)):
        flipped = whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :]
        for damaged in whole[:position], flipped, whole + whole[position:]:
            path.write_bytes(damaged)
            with pytest.raises(DamagedEntryError, match=r"key\.entry"):
                cache.retrieve("key")
            survey(folder)


def test_a_later_format_is_named(folder):
    folder.mkdir()
    (folder / "key.entry").write_bytes(b"i6-serialization cache entry 2\n...")
    with pytest.raises(DamagedEntryError, match=r"format 2.*Upgrade"):
        PickleFileCache().retrieve("key")


def test_a_renamed_entry_does_not_answer_for_another_key(folder):
    PickleFileCache().save("one", 1)
    (folder / "one.entry").rename(folder / "two.entry")
    with pytest.raises(DamagedEntryError):
        PickleFileCache().retrieve("two")


def test_a_miss_makes_no_folder(folder):
    with pytest.raises(CheckpointNotExist):
        PickleFileCache().retrieve("key")
    assert not folder.exists()


def test_no_key_leads_outside_the_folder(folder):
    @given(st.text() | st.sampled_from(["..", "../up", str(folder.parent / "beside"), "a/b", "a\0b", "x" * 999]))
    def check(key):
        cache = PickleFileCache()
        assert os.path.dirname(cache.path(key)) == str(folder)
        cache.save(key, key)
        assert cache.retrieve(key) == key

    check()
    assert list(folder.parent.iterdir()) == [folder]
    assert len(survey(folder)) == len(list(folder.iterdir())) - 1  # the .gitignore


def test_a_relative_folder_does_not_follow_chdir(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cache = PickleFileCache("here")
    monkeypatch.chdir("/")
    assert cache.directory == str(tmp_path / "here")


def test_a_lambda_can_be_a_result():
    PickleFileCache().save("key", lambda x: x + 1)
    assert PickleFileCache().retrieve("key")(1) == 2


def test_a_writer_killed_midway_leaves_the_old_entry(folder):
    PickleFileCache().save("key", "old")
    code = f"""
        import os, signal
        from i6_serialization import PickleFileCache
        class Fatal:
            def __reduce__(self):
                os.kill(os.getpid(), signal.SIGKILL)
        PickleFileCache({str(folder)!r}).save("key", [bytes(500_000), Fatal()])
    """
    assert run_python("-c", textwrap.dedent(code), check=False).returncode == -signal.SIGKILL
    assert PickleFileCache().retrieve("key") == "old"
    (left,) = [file for file in survey(folder) if file.unfinished]
    assert left.size > 400_000


def test_a_full_disk_costs_neither_the_result_nor_the_old_entry(folder):
    code = f"""
        import resource, warnings
        from i6_serialization import checkpoint
        zeros = checkpoint({str(folder)!r}, unhashed=["size"])(lambda size: bytes(size))
        zeros(10)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        with warnings.catch_warnings(record=True) as caught:
            print(len(zeros.rerun(100_000)), len(zeros(100_000)), caught[0].category.__name__)
    """
    assert run_code(code) == "100000 10 CheckpointFailedWarning\n"
    assert sorted(path.suffix for path in folder.iterdir()) == ["", ".entry"]


def test_eight_writers_on_one_key(folder):
    code = f"""if True:
        import sys
        from i6_serialization import PickleFileCache
        cache = PickleFileCache({str(folder)!r})
        print(flush=True), sys.stdin.read()
        for _ in range(30):
            cache.save("key", [bytes([int(sys.argv[1])]) * 70_000 for _ in range(3)])
            first, *others = cache.retrieve("key")
            assert others == [first] * 2 and first == first[:1] * 70_000
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", code, str(n)], env=environment(), **pipes) for n in range(8)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(120) for writer in writers] == [0] * 8
    assert sorted(path.name for path in folder.iterdir()) == [".gitignore", "key.entry"]
