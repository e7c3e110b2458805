"""Tensors on a GPU give what they give on the CPU. Without a GPU, the same code runs on CPU tensors."""

import itertools
import math

import numpy as np
import pytest

import fastf1

torch = pytest.importorskip("torch")
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
copied_sizes = []


class Remote(torch.Tensor):
    """As a tensor on a GPU does, it gives an array only by a copy that is asked for."""

    is_cpu = False

    def numpy(self, *, force=False):
        if not force:
            raise TypeError("This tensor is not on the CPU.")
        copied_sizes.append(self.numel() * self.element_size())
        return self.as_subclass(torch.Tensor).numpy(force=True).copy()

    def __array__(self, *args, **kwargs):
        return self.numpy()


needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(params=["remote", pytest.param("cuda", marks=needs_cuda)])
def move(request):
    torch.manual_seed(0)
    return torch.Tensor.cuda if request.param == "cuda" else lambda tensor: tensor.as_subclass(Remote)


def tied_scores(*shape, dtype=torch.float32):
    return torch.tensor([-math.inf, -1.5, -0.0, 0.0, 0.7, 0.7, math.inf], dtype=dtype)[
        torch.randint(7, shape)
    ]


def assert_same(count, move, *tensors):
    found, expected = count(*map(move, tensors)).__getstate__(), count(*tensors).__getstate__()
    assert found.splitlines() == expected.splitlines()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("width", "axis"), [(2, 0), (3, 1), (128, 2), (129, -1)])
def test_the_greatest_score(move, dtype, width, axis):
    scores, true = tied_scores(6, 50, width, dtype=dtype), torch.randint(width, (6, 50))
    scores[0, 0], scores[0, 1, :-1], scores[0, 1, -1] = -math.inf, 0, 1
    true[(scores == -math.inf).all(-1)] = -100
    scores = scores.movedim(-1, axis).requires_grad_()
    for classes in (None, np.arange(width)[::-1]):

        def count(*batch, classes=classes):
            counts = fastf1.Counts(ignore=-100).update_scores(*batch, axis=axis, classes=classes)
            return counts.update_scores(*batch, axis=axis, classes=classes)

        assert_same(count, move, true, scores)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("threshold", [0, 0.7, 1e30, -1e30, math.inf, -math.inf])
def test_a_threshold(move, dtype, threshold):
    true, scores = torch.randint(2, (40, 3, 5)), tied_scores(40, 3, 5, dtype=dtype)
    for classes, given in itertools.product((None, [1, 0]), (scores, scores[..., None])):
        options = {"threshold": threshold, "classes": classes}
        assert_same(lambda *batch, o=options: fastf1.Counts().update_scores(*batch, **o), move, true, given)
    for limits, axis in ((threshold, 2), ([0.7, threshold, 0], 1)):
        options = {"threshold": limits, "axis": axis}
        assert_same(
            lambda *batch, o=options: fastf1.MultilabelCounts().update_scores(*batch, **o), move, true, scores
        )


def test_entities(move):
    true, scores = torch.randint(3, (20, 9)), tied_scores(20, 9, 3)
    true[(scores == -math.inf).all(-1)] = -100

    def count(*batch):
        return fastf1.SpanCounts(tags=["O", "B-PER", "I-PER"], ignore=-100).update_scores(*batch)

    assert_same(count, move, true, scores)


def test_faults_are_named_as_on_the_cpu(move):
    true, scores, counts = torch.tensor([0, 1, 1]), torch.zeros(3, 2), fastf1.Counts(ignore=1)
    scores[2] = -math.inf
    with pytest.raises(ValueError, match="Every score of y_score is -inf at position 2"):
        fastf1.Counts().update_scores(move(true), move(scores))
    scores[1] = torch.tensor([math.inf, math.nan])
    for update in (
        lambda: counts.update_scores(move(true), move(scores)),
        lambda: counts.update_scores(move(torch.zeros(3, 2)), move(scores), threshold=0),
        lambda: fastf1.MultilabelCounts().update_scores(move(torch.zeros(3, 2)), move(scores), threshold=0),
    ):
        with pytest.raises(ValueError, match=r"y_score holds NaN .* at position \(1, 1\)"):
            update()
    assert counts.n_samples == 0


def test_only_a_byte_a_decision_is_copied_and_in_one_piece():
    scores = torch.randn(64, 100).as_subclass(Remote)
    copied_sizes.clear()
    fastf1.Counts().update_scores(np.zeros(64, int), scores)
    fastf1.Counts().update_scores(np.zeros(64, int), scores[:, 0], threshold=0)
    fastf1.MultilabelCounts().update_scores(np.eye(64, 100), scores, threshold=0)
    fastf1.SpanCounts(tags=["O", "B-A"]).update_scores(np.zeros((64, 50), int), scores.view(64, 50, 2))
    assert copied_sizes == [64, 64, 6400, 3200]


def test_every_count_type_takes_them(move):
    labels, matrix, weights = torch.randint(3, (30,)), torch.randint(2, (30, 3)), torch.rand(30)
    scores = torch.randn(30, 3).softmax(1).bfloat16()
    for count, *tensors in [
        (lambda *batch: fastf1.Counts().update(*batch), labels, labels.flip(0)),
        (lambda *batch: fastf1.MultilabelCounts().update(*batch), matrix, matrix.flip(0)),
        (lambda *batch: fastf1.MultilabelCounts().update_scores(*batch, k=2), matrix, scores),
        (lambda *batch: fastf1.MultilabelCounts().update_sets(*batch), labels[:, None], scores.argsort()),
        (lambda *batch: fastf1.ThresholdCounts().update(*batch), matrix[:, 0], scores[:, 0]),
        (lambda *batch: fastf1.ScoreCounts().update(*batch), labels, scores),
        (lambda *batch: fastf1.ScoreCounts(multilabel=True, threshold=0.3).update(*batch), matrix, scores),
        (lambda *batch: fastf1.RankCounts(2).update(*batch), labels, scores.argsort()),
        (lambda *batch: fastf1.RankCounts(2).update_scores(*batch), matrix, scores),
        (lambda *batch: fastf1.SpanCounts(tags=["O", "B-A"]).update(*batch), matrix, matrix.flip(0)),
    ]:
        assert_same(count, move, *tensors, weights)


OF_LABELS = """f1_score precision_recall_fscore_support jaccard_score accuracy_score balanced_accuracy_score
hamming_loss zero_one_loss matthews_corrcoef cohen_kappa_score class_likelihood_ratios confusion_matrix
multilabel_confusion_matrix classification_report"""
OF_SCORES = """roc_auc_score average_precision_score roc_curve det_curve precision_recall_curve log_loss
confusion_matrix_at_thresholds brier_score_loss d2_log_loss_score d2_brier_score"""
OF_MATRICES = """roc_auc_score average_precision_score ndcg_score dcg_score coverage_error label_ranking_loss
label_ranking_average_precision_score"""


def test_the_drop_ins_take_them(move):
    labels, matrix, weights = torch.randint(3, (30,)), torch.randint(2, (30, 3)), torch.rand(30)
    scores = torch.randn(30, 3).softmax(1)
    for names, *batch in [
        (OF_LABELS, matrix[:, 0], matrix[:, 1]),
        (OF_SCORES, matrix[:, 0], scores[:, 0]),
        (OF_MATRICES, matrix, scores),
        ("top_k_accuracy_score log_loss brier_score_loss", labels, scores),
    ]:
        for function in (getattr(fastf1, name) for name in names.split()):
            found = function(*map(move, batch), sample_weight=move(weights))
            np.testing.assert_equal(found, function(*batch, sample_weight=weights))
