"""Writes digits.csv: a naive Bayes model's cross-validated predictions of handwritten digits.

The images and their true labels are the test set of the UCI data set "Optical Recognition of Handwritten
Digits", created by E. Alpaydin (1998), as scikit-learn ships it.
"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

images, true = load_digits(return_X_y=True)
rows = np.column_stack([true, cross_val_predict(GaussianNB(), images, true, cv=5)])
np.savetxt(Path(__file__).with_name("digits.csv"), rows, "%d", ",", header="y_true,y_pred", comments="")
