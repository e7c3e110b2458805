import json
import pickle
import subprocess
import sys
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest
from plain import FUZZ_RUNS, cells_of, classes_of

import fastf1
from fastf1 import Counts, MultilabelCounts

SAVED = Path(__file__).parents[1] / "data"
DAYS = np.array(["2020-01-01", "1960-05-05"], "M8[D]")
TABLE = {
    "y_true": [1, 0, 9],
    "y_pred": [1, 1, 0],
    "site": ["n", "s", "s"],
    "dose": [0.5, 1, 1],
    "w": [1, 2.5, 3],
}
EXAMPLES = {
    "text": Counts(ignore="?").update(["cat", "猫", "?", "\udc80\n"], ["cat", "cat", "cat", ""]),
    "bytes": Counts().update([b"\xff", b"a"], [b"a", b"a"]),
    "bool": Counts(pairs=False).update([True, False], [True, True]),
    "dates": Counts().update(DAYS, DAYS[[0, 0]]),
    "wide integers": Counts().update(np.array([2**64 - 1, 1], "u8"), [-1, 1]),
    "weighted": Counts(labels=[2, 1]).update([1, 2, 3], [1, 1, 2], [0.1, 2, 0]),
    "empty": Counts(),
    "multilabel": MultilabelCounts().update_sets([["a", "b"], []], [["a"], ["c"]]),
    "matrix": MultilabelCounts(["z", "a"]).update([[1, 0]], [[1, 1]], [0.5]),
    "grouped": fastf1.count(TABLE, weight="w", by=["site", "dose"], ignore=9),
}


def content(counts):
    if isinstance(counts, fastf1.GroupedCounts):
        return {key: content(group) for key, group in counts.items()}
    return type(counts), counts.labels.dtype, classes_of(counts), counts.tn.tolist(), counts.n_samples


@pytest.mark.parametrize("name", EXAMPLES)
def test_round_trip(name, tmp_path):
    counts = EXAMPLES[name]
    counts.save(tmp_path / "counts")
    for copy in (fastf1.load(tmp_path / "counts"), pickle.loads(pickle.dumps(counts))):
        assert content(copy) == content(counts)
        assert content(copy + counts) == content(counts + counts)
        assert copy._encode(with_samples=False) == (tmp_path / "counts").read_bytes()


def test_files_of_version_1_still_open():
    single, multilabel, grouped = (
        fastf1.load(SAVED / f"v1-{kind}.counts") for kind in ("single", "multilabel", "grouped")
    )
    assert cells_of(single) == {("cat", "cat"): 4, ("cat", "hen"): 1, ("hen", "hen"): 2}
    assert single.update(["?"], ["cat"]).n_samples == 7
    assert classes_of(multilabel) == {"a": [1, 0, 0], "b": [0, 0, 1], "c": [0, 1, 0]}
    assert multilabel.f1("samples") == pytest.approx(1 / 3)
    assert {key: cells_of(group) for key, group in grouped.items()} == {
        ("n", 0.5): {(1, 1): 1},
        ("s", 1): {(0, 1): 2.5},
    }
    assert cells_of(pickle.loads((SAVED / "v1-single.pickle").read_bytes())) == cells_of(single)


def load_bytes(data, tmp_path):
    (tmp_path / "counts").write_bytes(data)
    return fastf1.load(tmp_path / "counts")


def test_every_truncation_and_every_flipped_byte_is_refused(tmp_path):
    data = EXAMPLES["text"].__getstate__()
    for place in range(len(data)):
        for broken in (data[:place], data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :]):
            with pytest.raises(ValueError, match=r"is damaged|not a file of fastf1 counts|newer"):
                load_bytes(broken, tmp_path)


def test_foreign_and_newer_files_are_named_as_such(tmp_path):
    with pytest.raises(ValueError, match="not a file of fastf1 counts"):
        load_bytes(pickle.dumps(EXAMPLES["text"]), tmp_path)
    with pytest.raises(ValueError, match="version 2, which is newer"):
        load_bytes(b"fastf1-counts 2\nanything", tmp_path)


def mutate(node, rng):
    odd = [
        None,
        -1,
        0,
        3,
        2**63,
        10**400,
        0.5,
        True,
        "",
        "<i8",
        "<f8",
        "|O",
        "text",
        "grouped",
        [],
        [0],
        [2**62, 2**62],
        ["a"],
        {},
    ]
    keys = list(node) if isinstance(node, dict) else range(len(node))
    key = keys[rng.integers(len(keys))]
    if isinstance(node[key], dict | list) and node[key] and rng.random() < 0.8:
        mutate(node[key], rng)
    elif rng.random() < 0.2:
        del node[key]
    else:
        node[key] = odd[rng.integers(len(odd))]


@pytest.mark.parametrize("name", EXAMPLES)
def test_fuzzed_content_under_a_valid_checksum(name, tmp_path):
    rng, refused = np.random.default_rng(0), 0
    magic, header, body = EXAMPLES[name].__getstate__()[:-4].split(b"\n", 2)
    for _ in range(FUZZ_RUNS):
        fields, arrays = json.loads(header), bytearray(body)
        if arrays and rng.random() < 0.4:
            arrays[rng.integers(len(arrays))] = rng.choice([0, 1, 2, 127, 255])
        else:
            mutate(fields, rng)
        data = b"\n".join([magic, json.dumps(fields).encode(), arrays])
        try:
            counts = load_bytes(data + zlib.crc32(data).to_bytes(4, "little"), tmp_path)
        except ValueError as error:
            assert "is damaged" in str(error)
            refused += 1
        else:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                assert repr(content(pickle.loads(pickle.dumps(counts)))) == repr(content(counts))
    assert refused > FUZZ_RUNS / 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_failed_save_keeps_the_old_file(tmp_path):
    EXAMPLES["text"].save(tmp_path / "counts")
    code = (
        "import fastf1, resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000));"
        "fastf1.Counts().update(range(999), range(999)).save(sys.argv[1])"
    )
    run = subprocess.run([sys.executable, "-c", code, tmp_path / "counts"], capture_output=True, text=True)
    assert "File too large" in run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["counts"]
    assert content(fastf1.load(tmp_path / "counts")) == content(EXAMPLES["text"])
