"""The page, as HTML in a real browser and as Markdown, and the picture."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

import fastf1

ROWS, RNG = 3000, np.random.default_rng(0)
TRUE = RNG.random(ROWS) < 0.3
SITES = RNG.choice(["north", "south", "west"], ROWS)
OLD, NEW = (
    1 / (1 + np.exp(1 - RNG.normal(gap * (TRUE - 0.5)))) for gap in (2, np.where(SITES == "west", 0.5, 3))
)
ODD_LABELS = [
    "<b>bold</b>",
    "</td></table><h1>x",
    '"><img src=x>',
    "a & b",
    "$x$",
    "a|b `c` [d](e) *f* @g",
    "\u202eright",
    "w" * 400,
]
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
in_browser = pytest.mark.skipif(BROWSER is None, reason="needs Chromium on the PATH")
# The page runs no script, so another page holds it in a frame and measures it.
PROBE = """<iframe style="width:{width}px;height:800px" srcdoc="{page}" onload="
  const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
  document.body.textContent = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    height: page.documentElement.scrollHeight,
    tags: [...new Set(all('*').map(element => element.localName))],
    headings: all('h1, h2').map(element => element.textContent),
    labels: all('bdi').map(element => element.title || element.textContent),
    verdict: all('.verdict').map(element => [element.textContent, getComputedStyle(element).backgroundColor]),
    curves: all('polyline').map(element => element.getBoundingClientRect().width),
    loaded: this.contentWindow.performance.getEntriesByType('resource').length,
  }})"></iframe>"""


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def of_scores(**options):
    old, new = (
        fastf1.count({"y_true": TRUE, "y_pred": p, "site": SITES}, by="site", scores=True) for p in (OLD, NEW)
    )
    defaults = {"baseline": old, "threshold": 0.3, "require_each_group": "roc_auc>=baseline"}
    return fastf1.evaluate(new, **defaults | options)


def of_labels(labels):
    table = {"y_true": labels * 2, "y_pred": labels + labels[1:] + labels[:1], "<i>key": labels * 2}
    counts = fastf1.count(table, by="<i>key", exact_labels=True)
    return fastf1.evaluate(
        counts, baseline=counts, require_each_class="f1>0.9", require_each_group="accuracy>0.9"
    )


def chromium(*arguments):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [BROWSER, *flags.split(), f"--user-data-dir={Path('profile').absolute()}", *arguments]
    return subprocess.run(command, capture_output=True, check=True, encoding="utf-8", timeout=300).stdout


def opened(result, width=1100):
    page = html.escape("".join(result.render("html")))
    Path("probe.html").write_text('<meta charset="utf-8">' + PROBE.format(page=page, width=width), "utf-8")
    body = re.search(
        r"<body>(.*)</body>", chromium("--dump-dom", Path("probe.html").absolute().as_uri()), re.S
    )
    return json.loads(html.unescape(body[1]))


@in_browser
def test_the_page_leads_with_the_verdict_and_draws_both_models():
    page = opened(of_scores())
    assert page["headings"][:7] == [
        *("Model comparison", "Requirements", "Metrics", "Slices", "Classes", "Curves", "Confusions")
    ]
    assert page["verdict"] == [["FailedThe requirement is not met.", "rgb(253, 236, 234)"]]
    assert len(page["curves"]) == 6 and min(page["curves"]) > 100
    assert (page["labels"][0], page["overflow"], page["loaded"]) == ("west", 0, 0)


@in_browser
def test_labels_stay_text_on_a_narrow_screen():
    page = opened(of_labels(ODD_LABELS), width=400)
    assert {label.replace("\u202e", r"\u202e") for label in ODD_LABELS} <= set(page["labels"])
    assert {"img", "i", "script", "a", "link"}.isdisjoint(page["tags"]) and "x" not in page["headings"]
    assert (page["overflow"], page["loaded"]) == (0, 0)


@in_browser
def test_ten_thousand_classes_and_groups_print_on_a_few_sheets():
    of_labels([f"class {number}" for number in range(10_000)]).save("page.html")
    text = Path("page.html").read_text("utf-8")
    assert len(text) < 100_000 and "of 10,000" in text
    chromium("--print-to-pdf=page.pdf", Path("page.html").absolute().as_uri())
    assert 1 <= len(re.findall(rb"/Type /Page\b", Path("page.pdf").read_bytes())) <= 3


def test_the_curves_are_those_of_scikit_learn():
    text = "".join(of_scores().render("md"))
    rows = text.partition("### ROC curve\n\n")[2].partition("\n\n")[0].splitlines()
    stops, _, *models = ([cell.strip() for cell in row.split("|")[2:-1]] for row in rows)
    for shown, scores in zip(models, (OLD, NEW), strict=True):
        expected = np.interp(np.array(stops, float), *metrics.roc_curve(TRUE, scores)[:2])
        assert np.array(shown, float) == pytest.approx(expected, abs=0.01)
    (tn, fp), (fn, tp) = metrics.confusion_matrix(TRUE, NEW >= 0.3)
    assert f"| {tn:,} | {fp:,} |" in text and f"| {fn:,} | {tp:,} |" in text


def test_in_markdown_labels_are_code_and_tables_keep_their_shape():
    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    rendered = parser.render("".join(of_labels(ODD_LABELS).render("md")))
    tags = set(re.findall(r"<(\w+)", rendered))
    assert tags <= {
        *("h1", "h2", "h3", "p", "strong", "code", "table", "thead", "tbody", "tr", "th", "td", "ul", "li")
    }
    spans = {html.unescape(span) for span in re.findall(r"<code>(.*?)</code>", rendered)}
    assert {label.replace("\u202e", r"\u202e") for label in ODD_LABELS} <= spans


@pytest.mark.parametrize(
    "counts",
    [
        fastf1.Counts(pairs=False).update([0, 1, 2] * 30, [0, 1, 1, 2, 1, 2] * 15),
        fastf1.MultilabelCounts().update_sets([["a", "b"], ["b"]], [["a"], ["b"]]),
        fastf1.SpanCounts().update([["O"]], [["O"]]),
        fastf1.RankCounts(1).update([[1], [2]], [[1], [1]]),
        fastf1.RankCounts(50).update([[1], [2]], [[1, 2], [1, 2]]),
        fastf1.ThresholdCounts().update([1, 1], [-3.0, 2.0]),
        fastf1.ThresholdCounts().update([0, 1], [0.5, 0.5], [0.5, 2]),
    ],
    ids=repr,
)
def test_every_type_has_a_page(counts):
    result = fastf1.evaluate(counts, baseline=counts, zero_division=0)
    for form in ("html", "md"):
        text = "".join(result.render(form))
        name, value = next(iter(result.to_dict()["metrics"].items()))
        assert name in text and ("undefined" if value is None else f"{value:.4f}") in text
        assert not re.search(r"\bnan\b", text)


def test_no_option_is_lost_on_the_picture(monkeypatch):
    figures = []
    monkeypatch.setattr(
        pytest.importorskip("matplotlib.figure").Figure, "savefig", lambda f, *_, **__: figures.append(f)
    )
    result = of_scores(metrics="f2", exclude_labels=0, interval=True, n_resamples=100, plot="a.png").to_dict()
    panels = {ax.get_title(): ax for ax in figures[0].axes}
    assert "roc_auc>=baseline for each group: unmet" in figures[0].get_suptitle()
    assert {"f2 by group, the worst first", "Confusion matrix: baseline", "Calibration"} <= panels.keys()
    assert len(panels["f1 by class, the worst first"].get_yticks()) == 1
    groups, west = panels["roc_auc by group, the worst first"], result["groups"][2]
    assert groups.get_yticklabels()[0].get_text() == "west"
    shown = [line.get_xdata()[0] for line in groups.lines]
    assert shown == [side["metrics"]["roc_auc"] for side in (west["baseline"], west)]
    limits = west["intervals"]["roc_auc"]
    assert groups.collections[0].get_segments()[0][:, 0].tolist() == [limits["low"], limits["high"]]
    assert panels["ROC curve"].lines[-1].get_ydata() == pytest.approx(np.mean(NEW[TRUE] >= 0.3))


def test_classes_are_ranked_by_the_metric_that_a_gate_judges():
    old, new = (fastf1.Counts().update(list("aabbcc"), list(pred)) for pred in ("aabbcc", "aaabcc"))
    text = "".join(fastf1.evaluate(new, baseline=old, require_each_class="f2>0.9").render("md"))
    worst = text.partition("## f2 by class, the worst first\n\n")[2].splitlines()[2]
    assert worst.startswith("| `b` |") and worst.endswith("| 0.5556 | 1.0000 | -0.4444 | **unmet** |")


def test_a_comparison_calls_only_a_tested_change_better():
    models = ({"y_pred": scores} for scores in (OLD, NEW))
    options = {"scores": True, "threshold": 0.3, "by": "site", "metrics": "roc_auc"}
    result = fastf1.compare_tables(*models, truth={"y_true": TRUE, "site": SITES}, **options)
    tested, _, untested = "".join(result.render("md")).partition("by class")
    west = result.to_dict()["groups"][2]["baseline"]["paired"]["roc_auc"]
    assert f"| {west['low']:+.4f} to {west['high']:+.4f} | \\<0.0001 | worse |" in tested
    assert "| better |" in tested and not re.search(r"\| (better|worse) \|", untested)
    assert result.to_flat_dict()["group.site.west.roc_auc_change_low"] == west["low"]
    assert f'"roc_auc_p_value",{west["p_value"]},"west"' in "".join(result.render("csv"))
    assert (
        f"{west['low']:+.4f}" in result._repr_html_() and west["high"] in result.to_columns()["change_high"]
    )
