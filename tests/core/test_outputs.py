"""The one writer of users' files and folders."""

import contextlib
import os
from itertools import count
from pathlib import Path

import pytest

from fewshot_core.core.errors import StoreError
from fewshot_core.core.writing.files import read_whole
from fewshot_core.core.writing.outputs import Output


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def write(path, content, *inputs, **options):
    with Output(path, inputs, **options) as output:
        output.write(content)
    return output.notices


def write_files(folder, files, **options):
    with Output(folder, is_folder=True) as output:
        output.write_files(files, **options)
    return output.notices


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_our_own_untouched_output_is_simply_replaced(folder):
    assert write(folder / "a.csv", b"1") == write(folder / "a.csv", b"2") == []
    assert contents(folder) == {"a.csv": b"2"}


def test_whatever_a_person_made_or_changed_is_kept_beside_it(folder):
    (folder / "a.csv").write_bytes(b"theirs")
    (notice,) = write(folder / "a.csv", b"1")
    assert '"a.old.csv"' in notice
    (folder / "a.csv").write_bytes(b"1,label")
    write(folder / "a.csv", b"2")
    assert contents(folder) == {"a.csv": b"2", "a.old.csv": b"theirs", "a.old-2.csv": b"1,label"}


def test_an_edit_made_while_the_work_runs_is_kept(folder):
    write(folder / "a.csv", b"1")
    with Output(folder / "a.csv") as output, output.growing() as file:
        file.write(b"2")
        (folder / "a.csv").write_bytes(b"edited")
    assert contents(folder) == {"a.csv": b"2", "a.old.csv": b"edited"}


def test_an_input_or_an_earlier_export_is_kept_though_we_wrote_it(folder):
    write(folder / "a.csv", b"1")
    write(folder / "a.csv", b"2", folder / ".." / "work" / "a.csv")
    write(folder / "b.zip", b"export", holds_labels=True)
    write(folder / "b.zip", b"export", holds_labels=True)
    write(folder / "b.zip", b"predictions")
    assert contents(folder) == {
        "a.csv": b"2",
        "a.old.csv": b"1",
        "b.zip": b"predictions",
        "b.old.zip": b"export",
    }


@pytest.mark.skipif(os.name == "nt", reason="Windows has other permissions and links")
def test_a_private_file_stays_private_and_a_link_stays_a_link(folder):
    (folder / "real.csv").touch(0o600)
    (folder / "link.csv").symlink_to("real.csv")
    write(folder / "link.csv", b"1")
    assert (folder / "link.csv").is_symlink()
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}


def test_a_wrong_path_is_refused_before_the_work(folder):
    (folder / "file").touch()
    for path, is_folder, cause in (
        (folder, False, "is a folder"),
        (folder / "file", True, "is a file"),
        (folder / "file" / "a.csv", False, "Could not write"),
        (folder / ("long" * 99), False, "Could not write"),
    ):
        with pytest.raises(StoreError, match=cause), Output(path, is_folder=is_folder):
            pytest.fail("the work began")


def test_two_runs_cannot_share_an_output_and_a_failed_one_leaves_nothing(folder):
    with Output(folder / "new" / "a.csv"), pytest.raises(StoreError, match="Another run"):
        write(folder / "new" / "a.csv", b"1")
    assert contents(folder) == {}


def test_a_folder_keeps_the_users_files_and_loses_our_stale_ones(folder):
    (folder / "README.md").write_bytes(b"theirs")
    (folder / "notes.txt").write_bytes(b"notes")
    ours = ("model", "tokenizer")
    assert (
        len(write_files(folder, {"README.md": b"1", "model": b"1", "tokenizer": b"1"}, only_ours=ours)) == 1
    )
    assert write_files(folder, {"README.md": b"2", "model": b"2"}, only_ours=ours) == []
    assert contents(folder) == {
        "README.md": b"2",
        "README.old.md": b"theirs",
        "model": b"2",
        "notes.txt": b"notes",
    }


def test_a_folder_that_dies_at_any_rename_is_all_old_or_all_new(folder, monkeypatch):
    names, rename, found = ("a", "b", "c"), Path.replace, []
    for allowed in range(5):
        write_files(folder, dict.fromkeys(names, b"old"), only_ours=names)
        assert sorted(contents(folder)) == list(names)

        def dying(*paths, allowed=allowed, done=count()):  # noqa: B008
            if next(done) == allowed:
                raise KeyboardInterrupt
            return rename(*paths)

        with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
            patch.setattr(Path, "replace", dying)
            write_files(folder, dict.fromkeys(names, b"new"), only_ours=names)
        (survivor,) = {read_whole(folder / name) for name in names}
        assert {path.read_bytes() for path in folder.glob("[abc]")} <= {survivor}
        found.append(survivor)
    assert found == [b"old"] + [b"new"] * 4


def test_a_file_that_is_open_in_excel_is_refused_before_the_work(folder, monkeypatch):
    write(folder / "a.xlsx", b"1")
    really_open = Path.open

    def sharing_violation(path, mode="r", *rest, **options):
        if path.name == "a.xlsx" and mode != "rb":
            raise PermissionError(13, "Permission denied")
        return really_open(path, mode, *rest, **options)

    monkeypatch.setattr(Path, "open", sharing_violation)
    with pytest.raises(StoreError, match="open in another program"), Output(folder / "a.xlsx"):
        pytest.fail("the work began")


def test_a_result_is_kept_if_its_file_is_opened_while_the_work_runs(folder, monkeypatch):
    write(folder / "a.xlsx", b"1")
    rename = Path.replace

    def access_denied(path, target):
        if target.name == "a.xlsx":
            raise PermissionError(13, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", access_denied)
    with pytest.raises(StoreError, match=r"a\.new\.xlsx"):
        write(folder / "a.xlsx", b"2")
    assert contents(folder) == {"a.xlsx": b"1", "a.new.xlsx": b"2"}
