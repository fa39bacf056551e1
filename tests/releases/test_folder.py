"""A model's folder keeps all that a release says, and a damaged one is refused by the name of the file."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from dpnotes.messages import InputError
from dpnotes.releases.folder import load, save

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


@pytest.mark.parametrize("key", ["method", "kind", "rows", "guarantee", "shares", "ledger", "format_version"])
def test_a_wrong_value_in_the_manifest_is_named(key, tmp_path):
    path = shutil.copytree(OLD, tmp_path / "model") / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: [3]}))
    with pytest.raises(InputError, match=r"model\.json"):
        load(path.parent)
