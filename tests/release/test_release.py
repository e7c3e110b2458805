"""Programs, files and pickles of each release go on working. pin.py and pin_second.py recorded them."""

import json
import pickle

import pin
import pin_second
import pytest

import fastf1


def recorded(name, release=pin):
    return json.loads((release.DATA / f"{name}.json").read_text())


RELEASES, JOBS = (pin, pin_second), recorded("jobs")
USES = {release: recorded("uses", release) for release in RELEASES}
# Entities now default to the micro average, as the changelog says.
NEW_DEFAULTS = {
    (f"SpanCounts.{name}", "average") for name in ("f1", "fbeta", "jaccard", "precision", "recall")
}
NEW_DEFAULTS |= {("SpanCounts.interval", "metric"), ("compare", "metric")}
NEW_DEFAULTS |= {("GroupedCounts.interval", "metric"), ("GroupedCounts.scores", "metrics")}
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.__name__)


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


def without_intervals(uses):
    if not isinstance(uses, dict):
        return uses
    return {key: without_intervals(value) for key, value in uses.items() if not key.startswith("interval")}


@each_release
def test_saved_counts_load_and_save_again(release, tmp_path):
    for name, uses in USES[release]["counts"].items():
        counts = fastf1.load(release.DATA / f"{name}.counts")
        assert_kept(release.use_counts(counts), uses, name)
        counts.save(tmp_path / "again.counts")
        # Samples are saved again only where the user asked to keep them.
        expected = uses if name == "multilabel-kept" else without_intervals(uses)
        assert_kept(release.use_counts(fastf1.load(tmp_path / "again.counts")), expected, name)


@each_release
def test_saved_counts_add_to_new_ones(release):
    for name, new in release.saved_counts().items():
        old = fastf1.load(release.DATA / f"{name}.counts")
        assert_kept(release.use_counts(old + new), release.use_counts(new + new), name)


@each_release
@pytest.mark.parametrize("kind", pin_second.USES)
def test_pickles_load_and_pickle_again(release, kind):
    objects = pickle.loads((release.DATA / f"{kind}.pickle").read_bytes())
    for loaded in (objects, pickle.loads(pickle.dumps(objects))):
        assert_kept({name: release.USES[kind](thing) for name, thing in loaded.items()}, USES[release][kind])


@each_release
def test_every_call_is_still_accepted(release):
    now = pin.signatures()
    for name, then in recorded("signatures", release).items():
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
            is_same = default in (defaults.pop(parameter), None)
            assert is_same or (name, parameter) in NEW_DEFAULTS, f"{name} has another default for {parameter}"
        assert None not in defaults.values(), f"{name} requires a new argument"


@each_release
def test_every_flag_is_still_accepted(release):
    now = pin.flags()
    for flag, (takes_value, choices) in recorded("flags", release).items():
        assert now[flag][0] == takes_value, flag
        assert set(choices) <= set(now[flag][1]), flag


@pytest.mark.parametrize("job", JOBS)
def test_jobs_keep_their_exit_status_and_json(job, tmp_path):
    pin.write_files(tmp_path)
    assert_kept(pin.run_job(job, tmp_path), JOBS[job])
