"""Programs, files and pickles of version 1.0.0 go on working. pin.py recorded them."""

import json
import pickle

import pin
import pytest

import fastf1


def recorded(name):
    return json.loads((pin.DATA / f"{name}.json").read_text())


USES, JOBS = recorded("uses"), recorded("jobs")


def assert_kept(now, then, where=""):
    """Everything in `then` is in `now`, whose dicts may have gained keys."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), where
        for key, value in then.items():
            assert_kept(now[key], value, f"{where}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_kept(now[index], value, f"{where}/{index}")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-12, nan_ok=True), where
    else:
        assert (now, type(now)) == (then, type(then)), where


@pytest.mark.parametrize("name", USES["counts"])
def test_saved_counts_load_and_save_again(name, tmp_path):
    counts = fastf1.load(pin.DATA / f"{name}.counts")
    counts.save(tmp_path / "again.counts")
    for loaded in (counts, fastf1.load(tmp_path / "again.counts")):
        assert_kept(pin.use_counts(loaded), USES["counts"][name])


def test_saved_counts_add_to_new_ones():
    for name, new in pin.saved_counts().items():
        old = fastf1.load(pin.DATA / f"{name}.counts")
        assert pin.use_counts(old + new) == pin.use_counts(new + new), name


@pytest.mark.parametrize("kind", USES)
def test_pickles_load_and_pickle_again(kind):
    objects = pickle.loads((pin.DATA / f"{kind}.pickle").read_bytes())
    for loaded in (objects, pickle.loads(pickle.dumps(objects))):
        assert_kept({name: pin.USES[kind](thing) for name, thing in loaded.items()}, USES[kind])


def test_every_call_is_still_accepted():
    now = pin.signatures()
    for name, then in recorded("signatures").items():
        assert name in now
        if then is None:
            assert now[name] is None, f"{name} was an attribute"
            continue
        positions = [parameter for parameter, by_position, _ in then if by_position]
        assert [parameter for parameter, by_position, _ in now[name] if by_position][
            : len(positions)
        ] == positions
        defaults = {parameter: default for parameter, _, default in now[name]}
        for parameter, _, default in then:
            assert default in (defaults.pop(parameter), None), f"{name} has another default for {parameter}"
        assert None not in defaults.values(), f"{name} requires a new argument"


def test_every_flag_is_still_accepted():
    now = pin.flags()
    for flag, (takes_value, choices) in recorded("flags").items():
        assert now[flag][0] == takes_value, flag
        assert set(choices) <= set(now[flag][1]), flag


@pytest.mark.parametrize("job", JOBS)
def test_jobs_keep_their_exit_status_and_json(job, tmp_path):
    pin.write_files(tmp_path)
    assert_kept(pin.run_job(job, tmp_path), JOBS[job])


@pytest.mark.parametrize("name", ["f1", "fbeta", "jaccard", "precision", "recall", "report", "score"])
def test_a_method_that_was_pickled_without_its_counts(name):
    reference = f"cfastf1._counts.base\nBaseCounts.{name}\n.".encode()
    assert pickle.loads(pickle.PROTO + b"\x04" + reference) is getattr(fastf1.Counts, name)
