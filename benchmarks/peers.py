"""Other ways to the macro F1. Each returns the score, so that it can be checked."""

import numba
import numpy as np
import polars as pl


def macro_f1(tp, true, pred):
    seen = true + pred > 0
    return float(np.mean(2 * tp[seen] / (true + pred)[seen]))


def macro_f1_of_matrix(matrix):
    return macro_f1(np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0))


def macro_f1_of_cells(cells):
    """From a Polars frame of y_true, y_pred and len."""
    hit = pl.col("len") * (pl.col("y_true") == pl.col("y_pred"))
    sides = [cells.select(label=pl.col(side), hit=hit, n="len") for side in ("y_true", "y_pred")]
    classes = pl.concat(sides).group_by("label").sum()
    return (classes["hit"] / classes["n"]).mean()


def read(*arrays):
    """The cost of looking at the input once."""
    # The maximum of a bool array stops at the first True, so those are read as bytes.
    arrays = [array.view(np.uint8) if array.dtype == bool else array for array in arrays]
    return lambda: [array.max() for array in arrays]


@numba.njit
def _count(true, pred, k):
    matrix = np.zeros((k, k), np.int64)
    for i in range(len(true)):
        matrix[true[i], pred[i]] += 1
    return matrix


def loop(true, pred, k):
    """A compiled loop that is told the number of classes and checks nothing."""
    return lambda: macro_f1_of_matrix(_count(true, pred, k))


def bincount(true, pred, k, weights=None):
    def run():
        cells = true.astype(np.intp, copy=False) * k + pred
        return macro_f1_of_matrix(np.bincount(cells, weights, k * k).reshape(k, k))

    return run


def three_bincounts(true, pred, k):
    return lambda: macro_f1(*(np.bincount(x, minlength=k) for x in (true[true == pred], true, pred)))


def polars_cells(frame, *keys):
    return frame.group_by(*keys, "y_true", "y_pred").len()


def duckdb_cells(source, **tables):
    import duckdb

    with duckdb.connect() as connection:
        for name, table in tables.items():
            connection.register(name, table)
        return connection.sql(f"SELECT y_true, y_pred, count(*) AS len FROM {source} GROUP BY ALL").pl()


def sklearn_f1(true, pred, **options):
    def run():
        from sklearn.metrics import f1_score

        return f1_score(true, pred, average="macro", **options)

    return run


def libraries(true, pred, k):
    """The optional peers, on integer labels."""

    def tensors():
        import torch

        return torch.from_numpy(pred), torch.from_numpy(true)

    def torcheval():
        from torcheval.metrics.functional import multiclass_f1_score

        return multiclass_f1_score(*(t.long() for t in tensors()), num_classes=k, average="macro").item()

    def torchmetrics():
        from torchmetrics.functional.classification import multiclass_f1_score

        return multiclass_f1_score(*tensors(), num_classes=k, average="macro").item()

    def rapidstats():
        from rapidstats.metrics import confusion_matrix

        cells = confusion_matrix(true, pred)
        return macro_f1_of_matrix(np.array([[cells.tn, cells.fp], [cells.fn, cells.tp]]))

    frame = pl.DataFrame({"y_true": true, "y_pred": pred})
    peers = {
        "scikit-learn": sklearn_f1(true, pred),
        "torcheval": torcheval,
        "Polars": lambda: macro_f1_of_cells(polars_cells(frame)),
        "DuckDB": lambda: macro_f1_of_cells(duckdb_cells("labels", labels=frame.to_arrow())),
    }
    # torchmetrics builds the whole matrix, and rapidstats takes two classes.
    return (
        peers
        | ({"torchmetrics": torchmetrics} if k <= 1000 else {})
        | ({"rapidstats": rapidstats} if k == 2 else {})
    )
