"""Labels in scripts that Matplotlib's own font lacks."""

import io

import pytest

import fastf1

matplotlib = pytest.importorskip("matplotlib")
LABELS = ["猫", "狗", "แมว", "बिल्ली", "café"]


@pytest.fixture(autouse=True)
def only_bundled_fonts(monkeypatch):
    from matplotlib.font_manager import fontManager

    bundled = [font for font in fontManager.ttflist if font.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(fontManager, "ttflist", bundled)


def draw(plot, counts, **options):
    """Matplotlib warns of each glyph that it lacks, and a warning fails the test."""
    from matplotlib.figure import Figure

    ax = plot(counts, ax=Figure().subplots(), **options)
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return ax


def test_characters_that_no_font_has_become_escapes():
    counts = fastf1.Counts().update(LABELS, LABELS)
    shown = [text.get_text() for text in draw(fastf1.plot_confusion_matrix, counts).get_yticklabels()]
    assert len(set(shown)) == len(LABELS) and {"café", "\\u732b"} <= set(shown)
    draw(fastf1.plot_f1_by_class, counts, confidence=None, name="狗")
    ax = draw(fastf1.plot_roc_curve, fastf1.ThresholdCounts().update([0, 1], [0, 1]), label="猫")
    assert ax.get_legend().get_texts()[0].get_text() == "\\u732b (AUC 1.000)"


def test_an_installed_font_fills_in(tmp_path):
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.ttGlyphPen import TTGlyphPen
    from matplotlib.font_manager import fontManager

    builder, glyphs = FontBuilder(1000), [".notdef", "cat"]
    builder.setupGlyphOrder(glyphs)
    builder.setupCharacterMap({ord("猫"): "cat"})
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in glyphs})
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "One Cat", "styleName": "Regular"})
    builder.setupOS2(usWeightClass=400)
    builder.setupPost()
    builder.save(tmp_path / "cat.ttf")
    fontManager.addfont(tmp_path / "cat.ttf")
    ax = draw(fastf1.plot_confusion_matrix, fastf1.Counts().update(LABELS[:2], LABELS[:2]))
    assert [text.get_text() for text in ax.get_yticklabels()] == ["\\u72d7", "猫"]
