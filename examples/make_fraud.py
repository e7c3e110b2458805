"""Writes fraud/: made-up payments and two made-up models' probabilities of fraud, for docs/batch-jobs.md."""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS, FRAUD_RATE, FOLDER = 12_000, 0.15, Path(__file__).with_name("fraud")
rng = np.random.default_rng(1)


def write(name, columns):
    table = pd.DataFrame({"id": np.arange(ROWS, dtype=np.int16), **columns})
    table.to_parquet(FOLDER / f"{name}.parquet", index=False, compression="zstd")


country = rng.choice(["BR", "DE", "JP", "US"], ROWS, p=[0.2, 0.25, 0.15, 0.4])
device, is_fraud = rng.choice(["app", "web"], ROWS), rng.random(ROWS) < FRAUD_RATE
write("truth", {"y_true": is_fraud.astype(np.int8), "country": country, "device": device})

# The new model is better on the whole, but worse on the web in Brazil. Both find the same payments hard.
difficulty = rng.normal(size=ROWS)
for name, skill in {"old": 1.5, "new": np.where((country == "BR") & (device == "web"), 1.0, 1.8)}.items():
    evidence = skill * (is_fraud - 0.5) + 0.9 * difficulty + np.sqrt(1 - 0.9**2) * rng.normal(size=ROWS)
    odds = FRAUD_RATE / (1 - FRAUD_RATE) * np.exp(skill * evidence)
    write(name, {"y_pred": np.clip(odds / (1 + odds), 0.001, 0.999).round(3)})
