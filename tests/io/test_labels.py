"""How a table's labels are read and checked: each mistake, its way out, and its nearest honest case."""

import datetime
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from plain import cells, cells_of

import fastf1
from fastf1._kernels.search import Texts
from fastf1._tables import checks, inference

FORMS = ["csv", "jsonl", "parquet", "dict", "polars", "paired", "grouped"]


@pytest.fixture
def count(tmp_path):
    def count(true, pred, form="csv", **options):
        table, path = {"y_true": true, "y_pred": pred}, tmp_path / f"rows.{form}"
        if form == "csv":
            pd.DataFrame(table).to_csv(path, index=False)
        elif form == "jsonl":
            path.write_text(
                "\n".join(json.dumps({"y_true": t, "y_pred": p}) for t, p in zip(true, pred, strict=True))
            )
        elif form == "parquet":
            pq.write_table(pa.table(table), path)
        elif form == "paired":
            return fastf1.count({"y_pred": pred}, truth={"y_true": true}, **options)
        elif form == "grouped":
            return fastf1.count(table | {"day": np.arange(len(true)) % 2}, by="day", **options).total()
        else:
            return fastf1.count(pl.DataFrame(table) if form == "polars" else table, **options)
        return fastf1.count(path, **options)

    return count


def accuracy(counts):
    return counts.score("recall@1" if isinstance(counts, fastf1.RankCounts) else "accuracy")


TASKS = [{}, {"multilabel": True}, {"top_k": 1}]
SPELLINGS = [
    ("cat", "cat\u00a0", "cat"),
    ("True", "TRUE", "True"),
    ("cafe\u0301", "caf\u00e9", "caf\u00e9"),
    ("100000", "1e+05", "100000"),
    ("7.0", "7", "7"),
    ("10000000", "1.0E7", "10000000"),
    ("12", "1.200000000000000000e+01", "12"),
]


@pytest.mark.parametrize("options", TASKS)
def test_spellings_of_one_label_match(count, options):
    true, pred, names = map(list, zip(*SPELLINGS, strict=True))
    counts = count(true, pred, **options)
    assert accuracy(counts) == 1
    assert "top_k" in options or counts.labels.tolist() == sorted(names)
    assert accuracy(count(true[1:], pred[1:], exact_labels=True, **options)) == 0
    counts = count(true[3:], pred[3:], **options)
    assert accuracy(counts) == 1
    assert "top_k" in options or counts.labels.tolist() == [7, 12, 100_000, 10_000_000]


@pytest.mark.parametrize("options", TASKS)
def test_spellings_of_one_key_make_one_group(write, options):
    rows = "".join(f"a,a,{key}\n" for *keys, _ in [*SPELLINGS, ("hen ", "hen", "")] for key in keys)
    table = write(f"y_true,y_pred,key\n{rows}")
    groups = fastf1.count(table, by="key", **options)
    assert list(groups) == ["100000", "10000000", "12", "7", "TRUE", "caf\u00e9", "cat", "hen"]
    assert len(fastf1.count(table, by="key", exact_labels=True, **options)) == 2 * len(groups)


def test_lists_are_spelled_before_rows_are_matched(count):
    assert count(["1.0", "2.0"], ["1|2", "2|1"], top_k=2).score("recall@2") == 1
    counts = count(["1|1.0", "2.0"], ["1", "2|3"], multilabel=True, labels=["2.0", "1"])
    assert (counts.labels.tolist(), counts.tp.tolist(), counts.f1()) == ([2, 1], [1, 1], 1)
    assert count(["1.0", "0.0"], ["[0.1, 0.9]", "[0.8, 0.2]"], top_k=1, scores=True).score("recall@1") == 1


def test_codes_keep_their_spelling(count):
    codes = ["007", "1.1", "1.10", "2.0", "2E1", "7", "FALSE"]
    assert count(codes, codes).labels.tolist() == codes
    assert cells_of(count(["2.0", "2.5"], ["2", "2.5"], ignore="2.5")) == {(2, 2): 1}
    assert count(["2.0", "2.5"], ["2", "2.5"]).labels.tolist() == ["2.0", "2.5"]
    codes = ["250.0", "250.00", "250.01"]
    with pytest.raises(ValueError, match=r"'250.0', '250.00' are one number.*`exact_labels=True`"):
        count(codes, codes)
    assert count(codes, codes, exact_labels=True).labels.tolist() == codes


def test_options_find_a_label_in_any_spelling(count):
    counts = count(["TRUE", "FALSE", "skip "], ["true", "true", "true"], labels=["True"], ignore="skip")
    assert (counts.labels.tolist(), counts.precision()) == (["TRUE"], 0.5)


@pytest.mark.parametrize(
    ("true", "pred", "expected"),
    [
        (["0", "1"], ["False", "TRUE"], [[0, 1], [0, 1]]),
        (["true", "0"], ["0.0", "1"], [[1, 0], [0, 1]]),
        (np.array([False, True]), ["True"], [[0, 1], [1]]),
        (["false", "true"], ["true"], [["false", "true"], ["true"]]),
        (["0", "2"], ["false", "true"], [["0", "2"], ["false", "true"]]),
        (np.array([1, 2]), ["1.0"], [[1, 2], [1]]),
        (np.array([1, 2]), ["1", "x", "y"], [["1", "2"], ["1", "x", "y"]]),
        (np.array(["1", "2"], object), ["1"], [["1", "2"], ["1"]]),
        ([str(2**64 - 1), "1"], ["-1"], [[2**64 - 1, 1], [-1]]),
        ([str(2**64), "1"], ["1"], [[str(2**64), "1"], ["1"]]),
    ],
)
def test_both_sides_get_one_kind(true, pred, expected):
    sides = [np.array(side, object) if isinstance(side, list) else side for side in (true, pred)]
    typed = inference.infer_labels(sides, [isinstance(side, list) for side in (true, pred)])
    assert [side.tolist() for side in typed] == expected


def test_the_search_finds_what_a_look_at_each_label_does():
    rng, pieces = np.random.default_rng(0), [*"017.-+eE \0é\u0301\u3000", "", "true", "FALSE", "e+05", ".0"]
    texts = np.array(
        ["".join(pieces[i] for i in rng.integers(0, len(pieces), n % 5)) for n in range(20_000)], object
    )
    plain = {text: inference.plain_spelling(text) for text in texts}
    assert inference.plain_spellings(texts) == {text: new for text, new in plain.items() if new != text}
    search = Texts(texts)
    assert search.containing(b"7.").tolist() == ["7" in text or "." in text for text in texts]
    assert search.made_of(b"7.").tolist() == [text != "" == text.strip("7.") for text in texts]
    assert search.starting_with(b"7.").tolist() == [text.startswith(("7", ".")) for text in texts]
    assert search.ending_with(b"7.").tolist() == [text.endswith(("7", ".")) for text in texts]
    distinct = np.array([*sorted(set(texts)), "long \udc80" * 50_000], object)
    chosen, folded = np.arange(len(distinct)) % 3 == 0, checks._folded(distinct)
    shared = set(folded[chosen]) & set(folded[~chosen])
    near = checks._may_look_alike(checks.Labels.of_true(distinct), chosen)
    assert len(shared) > 100 and shared.isdisjoint(folded[~near]) and not near.all()
    numbers = np.array([text for text in texts if inference.integer_of(text) is not None], object)
    assert inference.integers_of(numbers).tolist() == [int(float(text)) for text in numbers]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("options", TASKS)
def test_a_look_alike_that_is_only_predicted(count, form, options):
    for guess in ("Dog", "dog.", "ｄｏｇ"):  # noqa: RUF001
        with pytest.raises(ValueError, match=rf"'{guess}' is predicted but never true.* 'dog'.*exact_labels"):
            count(["dog", "cat"], [guess, "cat"], form, **options)
    assert accuracy(count(["dog", "cat"], ["Dog", "cat"], form, exact_labels=True, **options)) == 0.5
    assert accuracy(count(["a", "A"], ["A", "A"], form, **options)) == 0.5


@pytest.mark.parametrize("guess", ["cat ", "7.0"])
def test_stored_strings_are_checked_but_never_changed(count, guess):
    with pytest.raises(ValueError, match="is predicted but never true"):
        count(["cat", "7"], [guess, "7"], "parquet")
    assert count(["cat", "7", guess], ["cat", "7", "7"], "parquet").labels.tolist() == sorted(
        ["cat", "7", guess]
    )


def test_look_alikes_are_found_among_very_many_labels_and_other_places(count):
    true = [f"Page {number}" for number in range(120_000)]
    with pytest.raises(ValueError, match="'page 119999' is predicted"):
        count(true, [*true[:-1], "page 119999"], "parquet")
    with pytest.raises(ValueError, match="'Dog' is predicted"):
        count([["dog"]], [["Dog"]], "dict", multilabel=True, labels=["dog"])
    with pytest.raises(ValueError, match="'Dog' is predicted"):
        count(["dog"], [[0.1, 0.9]], "dict", scores=True, classes=["cat", "Dog"])
    with pytest.raises(ValueError, match="'per' is predicted"):
        count([["B-PER", "O"]], [["B-per", "O"]], "dict", spans=True)


@pytest.mark.parametrize("marker", ["nan", "NA", "#N/A", "#DIV/0!"])
def test_missing_values_among_numbers(count, marker):
    numbers, gapped = ["0", "1", "1"], ["0", "1.0", marker]
    with pytest.raises(ValueError, match=r"predictions hold .* `missing_as=LABEL`.*exact_labels"):
        count(numbers, gapped)
    assert cells_of(count(numbers, gapped, missing_as="0")) == cells([0, 1, 1], [0, 1, 0])
    assert cells_of(count(numbers, gapped, exact_labels=True)) == cells(numbers, gapped)
    for pred, options in ((numbers, {}), ([0.1, 0.9, 0.5], {"scores": True, "threshold": 0.5})):
        with pytest.raises(ValueError, match=r"true labels hold .* `extra='drop'`"):
            count(gapped, pred, **options)
        with pytest.warns(UserWarning, match="In 1 of the rows"):
            assert cells_of(count(gapped, pred, extra="drop", **options)) == cells([0, 1], [0, 1])
        assert cells_of(count(gapped, pred, ignore=marker, **options)) == cells([0, 1], [0, 1])
    with pytest.raises(ValueError, match=f"`padding='{marker}'`"):
        count(numbers, gapped, multilabel=True)
    assert count(numbers, gapped, multilabel=True, padding=marker).fn.tolist() == [0, 1]


def test_missing_values_among_words(count):
    assert accuracy(count(["EU", "NA"], ["NA", "NA"])) == accuracy(count(["1", "2"], ["1", "none"])) == 0.5
    with pytest.raises(ValueError, match="'#N/A', which stands for a missing value"):
        count(["EU", "NA"], ["#N/A", "NA"], "dict")
    assert accuracy(count(["EU", "NA"], ["#N/A", "NA"], "dict", missing_as="none")) == 0.5


@pytest.mark.parametrize(
    ("true", "pred", "options", "way_out"),
    [
        (["a", "b"], ["a|b", "b"], {}, {"multilabel": True}),
        (["['a','b']", "['b']"], ["['a']", "['b']"], {}, {"multilabel": True}),
        (["a", "b"], ["a, b", "b"], {}, {"multilabel": True, "label_separator": ","}),
        (["a b", "b a c"], ["b a", "a b"], {}, {"multilabel": True, "label_separator": " "}),
        (["a;b", "c"], ["a", "c"], {"multilabel": True}, {"label_separator": ";"}),
        (["a b", "b c", "a"], ["b", "c", "a"], {}, {"multilabel": True, "label_separator": " "}),
        (["1 3", "2 3", "1"], ["2", "3", "1"], {}, {"multilabel": True, "label_separator": " "}),
        (["a b", "a"], ["b", "a"], {"multilabel": True}, {"label_separator": " "}),
    ],
)
def test_lists_that_would_count_as_one_label(count, true, pred, options, way_out):
    with pytest.raises(ValueError, match="look like lists") as caught:
        count(true, pred, **options)
    assert all(f"`{name}={value!r}`" in str(caught.value) for name, value in way_out.items())
    assert count(true, pred, **options, **way_out).tp.sum() >= 2
    assert count(true, pred, **options, exact_labels=True).labels.tolist() == sorted({*true, *pred})


@pytest.mark.parametrize(
    "labels",
    [
        ["very good", "good", "very bad"],
        ["red wine", "red", "wine"],
        ["red wine", "white wine", "red", "white", "wine"],
        ["north", "north east", "east", "south east", "south", "south west", "west", "north west"],
        ["[PAD]", "a"],
        ["[0,10]", "(10,20]"],
        ["[0-10]", "[10-20]"],
        ["Cause(e1,e2)", "Cause(e2,e1)"],
        ["Home|Beds", "Home|Lamps"],
    ],
)
def test_labels_that_are_no_lists(count, labels):
    assert count(labels, labels).labels.tolist() == sorted(labels)


def test_sets_whose_labels_hold_commas(count):
    rows = ["Cells, Cultured|Mice", "Cells", "Cultured"]
    assert len(count(rows, rows, multilabel=True).labels) == 4


def test_tags_are_no_set(count):
    true, pred = [["O", "B-PER"]], [["B-PER", "O"]]
    with pytest.raises(ValueError, match="`spans=True`"):
        count(true, pred, "dict", multilabel=True)
    assert count(true, pred, "dict", spans=True).tp.tolist() == [0]
    assert count(true, pred, "dict", multilabel=True, exact_labels=True).f1() == 1
    assert count([["B-cell", "S-phase"]], [["B-cell"]], "dict", multilabel=True).f1() == 0.5


@pytest.mark.parametrize("options", TASKS)
def test_numbers_against_words(count, options):
    with pytest.raises(ValueError, match=r"No predicted label \('0', '1'\) is among .* Map one side"):
        count(["cat", "hen"], ["0", "1"], **options)
    assert accuracy(count(["cat", "hen"], ["owl", "fox"], **options)) == 0


def test_sides_that_never_meet_in_many_rows(count):
    with pytest.raises(ValueError, match="No predicted label"):
        count(["no", "yes"] * 50, ["LABEL_0", "LABEL_1"] * 50)
    assert accuracy(count(["no"] * 100, ["yes"] * 100)) == 0


@pytest.mark.parametrize("form", ["csv", "dict", "grouped"])
def test_a_true_label_of_minus_100(count, form):
    true = [0, 1, -100]
    rows = [[0.9, 0.1], [0.1, 0.9], [-np.inf, -np.inf]]
    for pred, options in (([0, 1, 1], {}), ([0.1, 0.9, 0.5], {"scores": True, "threshold": 0.5})):
        with pytest.raises(ValueError, match="`ignore=-100`"):
            count(true, pred, form, **options)
        assert accuracy(count(true, pred, form, ignore=-100, **options)) == 1
    assert accuracy(count(true, rows, form, ignore=-100, scores=True)) == 1
    with pytest.raises(ValueError, match=r"(Row 3|position 2) .* only scores of -inf"):
        count([0, 1, 0], rows, form, scores=True)
    assert count(true, [0, 1, 1], form, labels=true).recall() == 2 / 3
    assert accuracy(count([-100, -50], [-100, -100], form)) == accuracy(count([-1, 1], [1, 1], form)) == 0.5


@pytest.mark.parametrize("form", ["csv", "parquet", "grouped"])
@pytest.mark.parametrize("options", [{"multilabel": True}, {"top_k": 3}])
def test_rows_padded_with_minus_1(count, form, options):
    def recall(*given, **more):
        return count(*given, form, **options, **more).score(
            "recall@3" if "top_k" in options else "recall_samples"
        )

    true, pred = [[3, -1, -1], [0, 1, -1]], [[4, -1, -1], [1, 0, -1]]
    with pytest.raises(ValueError, match="`padding=-1`"):
        recall(true, pred)
    assert recall(true, pred, padding=-1) == recall(true, pred, padding="-1") == 0.5
    assert recall([[-1], [2]], [[2, -1], [-1, 3]]) == 0.5
    assert recall([[2, -1], [3, 4]], [[5, -1], [3, 4]], exact_labels=True) == 0.75


@pytest.mark.parametrize("form", ["csv", "dict", "grouped"])
def test_a_label_to_ignore_that_only_resembles_a_class(count, form):
    with pytest.raises(ValueError, match=r"names 'PAD', which no row has, while the true label 'pad'"):
        count(["pad", "a"], ["a", "a"], form, ignore="PAD")
    assert count(["pad", "a"], ["a", "a"], form, ignore="PAD", exact_labels=True).n_samples == 2
    assert count(["pad", "a"], ["a", "a"], form, ignore="other").n_samples == 2
    assert count(["A", "a"], ["a", "a"], form, ignore="A").n_samples == 1


def test_labels_to_ignore_in_other_wrong_forms(count):
    with pytest.raises(ValueError, match=r"names '255,0'.* by itself"):
        count([0, 1, 255], [0, 1, 1], ignore="255,0")
    with pytest.raises(ValueError, match="It takes tags"):
        count([["B-PER", "O"]], [["B-PER", "O"]], "dict", spans=True, ignore="PER")


@pytest.mark.parametrize("form", ["parquet", "paired"])
def test_a_missing_boolean_is_a_boolean(count, form):
    with pytest.raises(ValueError, match="true or false, so -1 cannot"):
        count([True, True], [True, None], form, missing_as=-1)
    assert accuracy(count([True, True], [True, None], form, missing_as=0)) == 0.5


DAY = datetime.date(2024, 5, 1)


@pytest.mark.parametrize("options", [{}, {"multilabel": True}])
@pytest.mark.parametrize("key", ["north", 7, 0.5, True, DAY])
def test_rows_without_a_key_are_a_group(tmp_path, key, options):
    table = {"y_true": ["a", "a", "a"], "y_pred": ["b", "a", "b"], "key": [None, key, None], "one": [1] * 3}
    pq.write_table(pa.table(table), tmp_path / "rows.parquet")
    frame = pd.DataFrame(table)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    frame.to_json(tmp_path / "rows.jsonl", orient="records", lines=True, date_format="iso")
    sources = [
        table,
        frame,
        frame.convert_dtypes(),
        pl.DataFrame(table),
        pl.LazyFrame(table),
        tmp_path / "rows.parquet",
    ]
    if key in ("north", 7):
        sources += [tmp_path / "rows.csv", tmp_path / "rows.jsonl", frame.astype({"key": "category"})]
    for source in sources:
        groups = fastf1.count(source, by="key", **options)
        assert {key: accuracy(counts) for key, counts in groups.items()} == {key: 1, None: 0}
    others = [
        fastf1.count(
            {name: rows[at : at + 1] for name, rows in table.items()} if at == 0 else source,
            by=["one", "key"],
            **options,
        )
        for at in range(2)
    ]
    sum(others).save(tmp_path / "sum.counts")
    loaded = fastf1.load(tmp_path / "sum.counts").total("key")
    assert (list(loaded), loaded.scores("accuracy")["n_samples"].tolist()) == ([key, None], [1, 3])


@pytest.mark.parametrize("options", [{}, {"multilabel": True}])
def test_bins_are_keys(options):
    frame = pd.DataFrame(
        {"y_true": ["a"] * 3, "y_pred": ["a", "b", "a"], "age": pd.cut([5, 15, 99], [0, 10, 20])}
    )
    groups = fastf1.count(frame, by="age", **options)
    assert {key: accuracy(counts) for key, counts in groups.items()} == {"(0, 10]": 1, "(10, 20]": 0, None: 1}


@pytest.fixture
def shards(write):
    """The merge of files that were counted apart, and one pass over them."""

    def shards(*texts, **options):
        files = [write(f"y_true,y_pred,key\n{text}", f"{n}.csv") for n, text in enumerate(texts)]
        for file in files:
            fastf1.count(file, **options).save(file.with_suffix(".counts"))
        saved = [file.with_suffix(".counts") for file in files]
        merged = fastf1.merge(saved, exact_labels=options.get("exact_labels", False))
        return [
            fastf1.evaluate(counts, zero_division=0).to_dict()
            for counts in (merged, fastf1.count(files, **options))
        ]

    return shards


@pytest.mark.parametrize("options", [{}, {"by": "key"}, {"multilabel": True, "by": "key"}])
def test_shards_merge_as_one_pass_counts(shards, options):
    merged, whole = shards("1.0,1.0,7.0\n2.0,2.0,\n", "1.0,1.0,7\n2.0,none,other\n", **options)
    assert merged == whole


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("a,a,1.0\na,a,2.0\n", "a,a,1.0\na,a,2.1\n", "'1', '1.0', which in one pass .* one key"),
        ("True,True,1\n", "TRUE,FALSE,1\n", "'TRUE', 'True', which in one pass .* one label"),
        ("true,true,1\n", "1,0,1\n", "'1', 'true'"),
        ("dog,dog,1\n", "cat,Dog,1\n", "'Dog' is predicted"),
    ],
)
def test_shards_that_would_not_are_refused(shards, first, second, message):
    with pytest.raises(ValueError, match=f"{message}.*`exact_labels=True`"):
        shards(first, second, by="key")
    merged, whole = shards(first, second, by="key", exact_labels=True)
    assert merged == whole


def test_shards_that_read_lists_of_two_values_in_two_ways(shards):
    texts = '"[1,0]","[0,1]",1\n', '"[0,1]","[0,1]",1\n'
    with pytest.raises(ValueError, match=r"rows of a matrix on one side.*`classes=\[0, 1\]`"):
        shards(*texts, multilabel=True)
    merged, whole = shards(*texts, multilabel=True, classes=[0, 1])
    assert merged == whole
