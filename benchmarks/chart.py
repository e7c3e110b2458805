"""Draws the README's chart from the output of `python -m benchmarks few-classes --json FILE`."""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

NAMES = {"read": "only reading the labels", "loop": "unchecked Numba loop"}

if __name__ == "__main__":
    times = json.loads(Path(sys.argv[1]).read_text())["few-classes: int64, 10 classes"]
    names = sorted(times, key=times.get)
    ratios = [times[name] / times[names[0]] for name in names]
    colours = ["C0" if name.startswith("fastf1") else "silver" for name in names]

    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "fastf1"}
    ax = Figure((7, 3.4), layout="constrained").subplots()
    bars = ax.barh(
        [NAMES.get(name, name) for name in names], [1e3 * times[name] for name in names], color=colours
    )
    ax.bar_label(bars, [f"{ratio:.{1 if ratio < 10 else 0}f}x" for ratio in ratios], padding=3)
    ax.set(xlabel="milliseconds", title="Macro F1 of 10 million labels in 10 classes")
    ax.invert_yaxis()
    ax.margins(x=0.08)
    ax.spines[["top", "right"]].set_visible(False)
    ax.figure.savefig(
        Path(__file__).parents[1] / "docs" / "speed.svg", metadata={"Date": None, "Creator": None}
    )
