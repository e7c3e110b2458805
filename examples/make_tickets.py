"""Writes tickets/: made-up support tickets and two made-up models' predictions, for docs/batch-jobs.md."""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS, FOLDER = 400, Path(__file__).with_name("tickets")
TOPICS, TAGS = np.array(["billing", "bug", "login", "other"]), np.array(["android", "ios", "web"])
rng = np.random.default_rng(3)


def as_cells(lists):
    return ["|".join(labels) for labels in lists]


language = rng.choice(["de", "en", "fr"], ROWS, p=[0.3, 0.45, 0.25])
topic = rng.choice(len(TOPICS), ROWS, p=[0.25, 0.25, 0.2, 0.3])
urgent, tags = rng.random(ROWS) < 0.3, rng.random((ROWS, len(TAGS))) < 0.4
truth = {"language": language, "y_true": TOPICS[topic], "urgent": urgent * 1}
pd.DataFrame({**truth, "tags": as_cells(TAGS[row] for row in tags)}).to_csv(
    FOLDER / "truth.csv", index_label="id"
)

# The new model is better on the whole, but worse in French.
for name, skill in {"old": 1.9, "new": np.where(language == "fr", 1.5, 3)}.items():
    logits = rng.normal(size=(ROWS, len(TOPICS)))
    logits[np.arange(ROWS), topic] += skill
    rankings = TOPICS[np.argsort(-logits, axis=1)]
    predictions = {
        "y_pred": rankings[:, 0],
        "ranking": as_cells(rankings[:, :2]),
        "urgent": 1 / (1 + np.exp(1 - 2 * urgent + rng.normal(size=ROWS))),
        "tags": as_cells(TAGS[row] for row in tags ^ (rng.random(tags.shape) < 0.1)),
    }
    shuffled = pd.DataFrame(predictions).round(2).sample(frac=1, random_state=0)
    shuffled.to_csv(FOLDER / f"{name}.csv", index_label="id")
