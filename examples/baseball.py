"""From "accuracy picks the wrong model" to a decision, on simulated pitches that mostly end in an out.

It needs scikit-learn, for the models. Give it a folder, and it also draws pictures there with Matplotlib.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import fastf1

OUTCOMES = np.array(["out", "single", "double", "triple", "home run"])
IMPORTANCE = {"out": 1, "single": 2, "double": 3, "triple": 4, "home run": 5}


def simulate(pitches, rng):
    """The speed, height and direction of each batted ball, and how the play ended."""
    ball = rng.normal(size=(pitches, 3))
    effects = np.array([[0, 0, 0], [0.3, -1.1, 0], [1.1, 0, 0.9], [1.0, 0.3, -1.4], [1.7, 1.4, 0]])
    odds = np.array([0, -1.9, -3.2, -4.9, -4.8]) + ball @ effects.T
    return ball, OUTCOMES[(odds + rng.gumbel(size=odds.shape)).argmax(axis=1)]


rng = np.random.default_rng(0)
(train_x, train_y), (tune_x, tune_y), (test_x, test_y) = (simulate(20_000, rng) for _ in range(3))
cautious = LogisticRegression().fit(train_x, train_y)
bold = LogisticRegression(class_weight={"single": 4, "double": 8, "triple": 20, "home run": 12})
bold.fit(train_x, train_y)
counts = {
    name: fastf1.Counts(labels=OUTCOMES).update(test_y, model.predict(test_x))
    for name, model in (("cautious", cautious), ("bold", bold))
}

print("1. Accuracy picks the cautious model, which misses most of the hits.")
for name, own in counts.items():
    print(
        f"   {name:9} accuracy {own.score('accuracy'):.3f}, home runs found {own.tp[-1]} of {own.support[-1]}"
    )

print("2. Macro F1 gives each outcome an equal say, and weights by importance give the say that you choose.")
for name, own in counts.items():
    print(f"   {name:9} macro F1 {own.f1():.3f}, by importance {own.f1(average=IMPORTANCE):.3f}")

print("3. Offsets move the cautious model's decisions without training it again.")
tuned = fastf1.tune_offsets(tune_y, cautious.predict_proba(tune_x), labels=cautious.classes_)
print(f"   macro F1 {tuned.baseline:.3f} -> {tuned.score:.3f} tuned, {tuned.held_out_score:.3f} held out")

print("4. On the test pitches, is the tuned model better than the bold one?")
result = fastf1.compare(test_y, bold.predict(test_x), tuned.predict(cautious.predict_proba(test_x)))
print(f"   bold {result.a:.3f}, tuned {result.b:.3f}: {result.difference:+.3f}", end=" ")
print(f"(95% interval {result.low:+.3f} to {result.high:+.3f}, p = {result.p_value:.4f})")
print("   The difference is", "more than chance." if result.p_value < 0.05 else "within chance.")

for folder in map(Path, sys.argv[1:]):
    home_run = bold.predict_proba(test_x)[:, list(bold.classes_).index("home run")]
    fastf1.plot_confusion_matrix(counts["bold"]).figure.savefig(folder / "confusion.png")
    fastf1.plot_f1_by_class(counts["bold"]).figure.savefig(folder / "classes.png")
    fastf1.plot_thresholds(test_y == "home run", home_run).figure.savefig(folder / "thresholds.png")
