"""A model's folder keeps all that a release says, and a damaged one is refused by the name of the file."""

import hashlib
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest

import dpnotes
from dpnotes.messages import InputError
from dpnotes.releases.folder import FILES, check_free, load, save

OLD = Path(__file__).parents[1] / "fixtures" / "model-v1-additive"


def test_what_a_release_says_of_itself_is_kept_and_older_folders_get_defaults(tmp_path):
    old = load(OLD)
    assert (old.shares, old.method_reason, old.ledger, old.quality, old.positive) == ((), "", None, None, None)
    said = {
        "shares": (("the schema", 0.2), ("the model", 0.8)),
        "method_reason": "few rows",
        "ledger": {"epsilon": 1.4, "delta": 1e-5, "limit": 2, "releases": 2},
        "positive": "yes",
    }
    save(replace(old, **said), tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert {name: getattr(loaded, name) for name in said} == said


@pytest.mark.parametrize("name", ["model.json", "weights.npz", "schema.toml"])
@pytest.mark.parametrize("content", [None, b"", b"[]", b"\xff\xfe\x00", b"{}", "half"])
def test_a_damaged_file_is_named(name, content, tmp_path):
    path = shutil.copytree(OLD, tmp_path / "model") / name
    if content is None:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2] if content == "half" else content)
    with pytest.raises(InputError, match=name):
        load(path.parent)


@pytest.mark.parametrize(("rows", "zeros"), [(10**12, 8), (10**30, 8), (10**6, 8 * 10**6)])
def test_weights_that_state_a_huge_shape_are_refused(rows, zeros, tmp_path):
    folder = shutil.copytree(OLD, tmp_path / "model")
    with ZipFile(folder / "weights.npz", "w", ZIP_DEFLATED) as archive, archive.open("bias.npy", "w") as entry:
        np.lib.format.write_array_header_1_0(entry, {"descr": "<f8", "fortran_order": False, "shape": (rows,)})
        entry.write(bytes(zeros))
    checksum = {"weights_sha256": hashlib.sha256((folder / "weights.npz").read_bytes()).hexdigest()}
    (folder / "model.json").write_text(json.dumps(json.loads((folder / "model.json").read_text()) | checksum))
    # A system that promises any amount of memory finds the file too short instead.
    with pytest.raises(InputError, match=r"weights\.npz: (it states arrays that are larger than the file|EOF)"):
        load(folder)


@pytest.mark.parametrize("name", ["model.json", "quality.json"])
def test_json_that_nests_without_end_is_refused(name, two_releases, tmp_path):
    (tmp_path / "one" / name).write_text("[" * 100_000)
    with pytest.raises(InputError, match=f"{name}: its values are nested too deeply"):
        load(tmp_path / "one")


@pytest.mark.parametrize("key", ["method", "kind", "rows", "guarantee", "shares", "ledger", "format_version"])
def test_a_wrong_value_in_the_manifest_is_named(key, tmp_path):
    path = shutil.copytree(OLD, tmp_path / "model") / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: [3]}))
    with pytest.raises(InputError, match=r"model\.json"):
        load(path.parent)


@pytest.fixture
def two_releases(release_options, tmp_path):
    given = release_options | {"measure": True}
    return [
        dpnotes.release(**given | {"out": tmp_path / name, "epsilon": epsilon})
        for name, epsilon in (("one", 1), ("two", 2))
    ]


@pytest.mark.parametrize("name", ["quality.json", "weights.npz", "model.json", "privacy-statement.txt", "card.html"])
def test_another_releases_part_is_refused(name, two_releases, tmp_path):
    shutil.copy(tmp_path / "two" / name, tmp_path / "one")
    with pytest.raises(InputError, match="checksum"):
        load(tmp_path / "one")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("model.json", '"epsilon": 1.0', '"epsilon": 0.1'),
        ("model.json", '"measured": true', '"measured": false'),
        ("model.json", '"format_version": 2', '"format_version": 1'),
        ("quality.json", '"calibrated"', '"held_out_rows": 7, "calibrated"'),
        ("schema.toml", 'unit = "row"', 'unit = "person"'),
    ],
)
def test_an_edited_value_is_refused_and_reaches_no_export(name, old, new, two_releases, tmp_path):
    text = (path := tmp_path / "one" / name).read_text()
    path.write_text(text.replace(old, new))
    with pytest.raises(InputError, match=f"edited: {name}"):
        dpnotes.export(path.parent, tmp_path / "model.onnx")


def test_line_ends_and_comments_may_change(two_releases, tmp_path):
    for name, more in (("model.json", ""), ("quality.json", ""), ("schema.toml", "# seen")):
        path = tmp_path / "one" / name
        path.write_text(path.read_text() + more, "utf-8-sig", newline="\r\n")
    assert str(load(tmp_path / "one")) == str(two_releases[0])


def test_wherever_an_overwrite_is_stopped_the_folder_holds_one_whole_model(two_releases, tmp_path, monkeypatch):
    """A copy of the folder is what a kill at that moment would leave."""
    folder, copies = tmp_path / "one", []
    folder.chmod(0o750)
    identity, new = folder.stat().st_ino, replace(two_releases[1], quality=None)

    def after_a_copy(call):
        def copying(*given, **named):
            copies.append(shutil.copytree(folder, tmp_path / f"stopped-{len(copies)}"))
            return call(*given, **named)

        return copying

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "fsync"):
            patch.setattr(os, name, after_a_copy(getattr(os, name)))
        save(new, folder, overwrite=True)
    epsilons = [load(copy).guarantee.epsilon for copy in copies]
    assert epsilons == sorted(epsilons) and set(epsilons) == {1, 2}
    assert (folder.stat().st_ino, folder.stat().st_mode & 0o777) == (identity, 0o750)
    for each in (*copies[::5], folder):
        save(new, each, overwrite=True)
        assert {path.name for path in each.iterdir()} == FILES - {"quality.json"}


def test_an_empty_folder_is_filled_without_touching_its_parent(two_releases, tmp_path):
    (folder := tmp_path / "parent" / "mount").joinpath("lost+found").mkdir(parents=True)
    before = folder.parent.stat().st_mtime_ns
    save(two_releases[0], folder)
    assert (folder.parent.stat().st_mtime_ns, load(folder).checksum) == (before, two_releases[0].checksum)


def test_a_model_that_cannot_be_saved_is_kept_elsewhere(two_releases, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(OSError, match="already holds a model") as failure:
        save(two_releases[1], tmp_path / "one")
    assert load(Path(re.search("It is in (.*):", str(failure.value))[1])).checksum == two_releases[1].checksum
    assert load(tmp_path / "one").checksum == two_releases[0].checksum


def test_a_users_own_hidden_file_is_never_taken_for_scratch(tmp_path):
    (tmp_path / ".drafts.tmp").touch()
    with pytest.raises(InputError, match="something other than a model"):
        check_free(tmp_path, overwrite=True)
