"""Any of our metrics as one torchmetrics Metric, for PyTorch and Lightning."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ._errors import invalid_parameter, missing_extra
from ._integrations.tally import Plan, Tally
from ._metrics.scoring import Scoring, parse_metric
from ._types import Data, ZeroDivision

try:
    import torch
    import torchmetrics
    from torchmetrics.utilities.distributed import gather_all_tensors
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(missing_extra(error, "torch"), name=error.name) from error

__all__ = ["Metrics"]


class Metrics(torchmetrics.Metric):
    """Metrics of a model's output, counted a batch at a time and added up over all processes.

    It keeps only what its metrics need, on the CPU. Only ROC AUC and average precision keep the scores.

    Parameters
    ----------
    metrics : str or list of str
        Such as "f1_macro", "roc_auc_ovr", "log_loss" or "precision@5". `compute` gives a tensor for one
        name, and a dict of tensors for a list.
    prefix : str, default ""
        Goes before each name in that dict.
    logits : bool, default False
        Whether the scores are logits, which the areas and the losses must know.
    threshold : float, optional
        The least positive score, for metrics of labels where a sample or a label has one score: 0 for logits
        and 0.5 for probabilities.
    multilabel : bool, default False
        Whether `target` is a 0/1 matrix.
    ignore : label or list of labels, optional
        Samples with such a target are dropped. With `multilabel`, the number that marks unknown cells.
    axis : int, default 1
        The axis of the classes or labels in `preds`, as in torchmetrics: (N, C, ...).
    decimals : int, optional
        Rounds the scores that the areas keep, which bounds the memory.
    inverse_propensity : InversePropensity, optional
        For psp@k and psndcg@k.
    zero_division : "warn", 0, 1 or nan, default "warn"
        What an undefined class score becomes.
    **kwargs
        Those of every torchmetrics Metric, such as `process_group`.

    Examples
    --------
    >>> import torch
    >>> metrics = fastf1.torch.Metrics(["accuracy", "roc_auc_ovr"], prefix="val_")
    >>> metrics.update(torch.tensor([[0.9, 0.1], [0.6, 0.4]]), torch.tensor([0, 1]))
    >>> {name: score.item() for name, score in metrics.compute().items()}
    {'val_accuracy': 0.5, 'val_roc_auc_ovr': 1.0}
    """

    is_differentiable = False
    full_state_update = False

    def __init__(
        self,
        metrics: str | Sequence[str],
        *,
        prefix: str = "",
        logits: bool = False,
        threshold: float | None = None,
        multilabel: bool = False,
        ignore: Data = None,
        axis: int = 1,
        decimals: int | None = None,
        inverse_propensity: Data = None,
        zero_division: ZeroDivision = "warn",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        names = [metrics] if isinstance(metrics, str) else list(dict.fromkeys(metrics))
        if not names:
            raise invalid_parameter("metrics", metrics, "one or more names, such as ['f1_macro']")
        self._metrics, self._is_single, self._prefix = (
            names,
            isinstance(metrics, str),
            _checked_prefix(prefix),
        )
        self._zero_division, self._saves_counts = zero_division, False
        plan = Plan(logits, threshold, multilabel, ignore, axis, decimals, inverse_propensity)
        self._plan = plan.serving(self._scorings())
        self._plan_digest = self._plan.digest()
        self._views = torch.nn.ModuleList(_View(self, place) for place in range(len(names)))
        # The states are declared so that a compute group shares them. They are no tensors that torchmetrics
        # could move, add up or save, so the methods that would do so are overridden below.
        self.add_state("_origin", self._tensor_of(b""))
        self.add_state("_tally", [])
        self._tally: Any = Tally(self._plan)

    def update(self, preds: torch.Tensor, target: torch.Tensor, sample_weight: Data = None) -> None:
        """Count a batch. A call that fails changes nothing.

        Parameters
        ----------
        preds : tensor
            Floats are scores: one for each class or label, or one a sample. Integers are predicted labels.
        target : tensor
        sample_weight : tensor, optional
        """
        self._tally.update(_as_tensor(target), _as_tensor(preds), sample_weight)

    def compute(self) -> Any:
        """The scores of all that every process has counted."""
        self._tally.check_reading(self._plan)
        return self._result([self._tally.score(scoring, self._zero_division) for scoring in self._scorings()])

    def forward(self, preds: torch.Tensor, target: torch.Tensor, sample_weight: Data = None) -> Any:
        """Count a batch as `update` does, and give the scores of that batch alone."""
        if self._is_synced:
            raise RuntimeError("This metric holds the counts of all processes. Call unsync first.")
        batch = Tally(self._plan)
        batch.update(_as_tensor(target), _as_tensor(preds), sample_weight)
        is_shared = self.dist_sync_on_step and self.distributed_available_fn()
        scored = self._gathered(batch, self.dist_sync_fn or gather_all_tensors) if is_shared else batch
        result = self._result([scored.score_of_batch(scoring) for scoring in self._scorings()])
        self._reduce_states({"_tally": batch})
        self._forward_cache = result
        return result

    def reset(self) -> None:
        """Forget all that was counted."""
        self._tally = Tally(self._plan)  # the old one may be another metric's too
        super().reset()

    def clone(self, prefix: str | None = None) -> Metrics:
        """A copy, with another prefix if one is given."""
        clone: Any = super().clone()
        if prefix is not None:
            clone._prefix, clone._computed, clone._forward_cache = _checked_prefix(prefix), None, None
        return clone

    def items(self) -> list[tuple[str, torchmetrics.Metric]]:
        """Each name with a Metric of that score alone, which is what Lightning's `log_dict` asks for."""
        return list(zip(self._names(), self._views, strict=True))  # type: ignore[arg-type]

    def __getitem__(self, name: str) -> torchmetrics.Metric:  # type: ignore[override]
        """A Metric of one score, for Lightning's `log`. It reads and resets the counts of all."""
        views = dict(self.items())
        return views[name if name in views else self._prefix + name]

    def persistent(self, mode: bool = False) -> None:
        """Whether `state_dict` holds the counts."""
        self._saves_counts = mode

    @property
    def higher_is_better(self) -> bool | None:  # type: ignore[override]
        """None unless all the metrics agree."""
        directions = {scoring.metric.greater_is_better for scoring in self._scorings()}
        return directions.pop() if len(directions) == 1 else None

    def __repr__(self) -> str:
        return f"Metrics({', '.join(self._names())})"

    def __setattr__(self, name: str, value: Any) -> None:
        # torchmetrics sets these on every update, and a Module's checks cost as much as counting the batch.
        if name in ("_computed", "_update_count"):
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    def __hash__(self) -> int:
        return id(self)

    def _names(self) -> list[str]:
        return [self._prefix + name for name in self._metrics]

    def _scorings(self) -> list[Scoring]:
        """They hold formulas, which do not survive a copy."""
        return [parse_metric(name, zero_division=self._zero_division) for name in self._metrics]

    def _result(self, scores: list[float]) -> Any:
        dtype = torch.float32 if self.device.type == "mps" else torch.float64  # which MPS lacks
        tensors = torch.tensor(scores, dtype=dtype, device=self.device).unbind()
        return tensors[0] if self._is_single else dict(zip(self._names(), tensors, strict=True))

    def _score_in(self, result: Any, place: int) -> Any:
        return result if self._is_single or result is None else result[self._names()[place]]

    @property
    def _origin(self) -> torch.Tensor:
        """After its first update, a MetricCollection groups the metrics whose tensors are equal.

        This one is equal only where the same plan has counted that batch and nothing else.
        """
        is_first = self._tally.n_batches <= 1
        return self._tensor_of(self._plan_digest if is_first else b"%d" % id(self._tally))

    @_origin.setter
    def _origin(self, _: torch.Tensor) -> None:
        """It follows from the counts."""

    @staticmethod
    def _tensor_of(content: bytes) -> torch.Tensor:
        return torch.from_numpy(np.frombuffer(content, np.uint8).copy())

    def _gathered(self, tally: Tally, gather: Callable[..., Any], group: Any = None) -> Tally:
        parts = gather(self._tensor_of(tally.encode()).to(self.device), group=group or self.process_group)
        return reduce(add, (tally.decoded(part.numpy(force=True).tobytes()) for part in parts))

    def _sync_dist(self, dist_sync_fn: Any = gather_all_tensors, process_group: Any = None) -> None:
        self._tally = self._gathered(self._tally, dist_sync_fn, process_group)

    def _copy_state_dict(self) -> dict[str, Any]:
        return {"_tally": self._tally}  # a sync replaces it, and leaves it as it was

    def _reduce_states(self, incoming_state: Mapping[str, Any]) -> None:
        # Not in place, since `forward` reaches every metric of a compute group.
        self._tally, self._computed = self._tally + incoming_state["_tally"], None
        self._update_count += 1

    def _apply(self, fn: Callable[..., Any], exclude_state: Sequence[str] = "") -> torch.nn.Module:
        return super()._apply(fn, exclude_state=list(self._defaults))

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        if self._saves_counts:
            destination[f"{prefix}counts"] = self._tensor_of(self._tally.encode())

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *others: Any) -> None:
        if (saved := state_dict.pop(f"{prefix}counts", None)) is not None:
            self._tally = Tally(self._plan).decoded(saved.numpy(force=True).tobytes())
            self._computed, self._update_count = None, self._tally.n_batches
        super()._load_from_state_dict(state_dict, prefix, *others)


class _View(torchmetrics.Metric):
    """One score of a Metrics. Lightning logs only a submodule that computes one tensor."""

    def __init__(self, whole: Metrics, place: int) -> None:
        super().__init__(sync_on_compute=False, compute_with_cache=False)  # the whole does both
        self._source = whole, place  # in a tuple, it does not become a submodule

    def update(self, *_: Any, **__: Any) -> None:
        raise TypeError("This is one score of a Metrics. Update that instead.")

    forward = update

    def compute(self) -> Any:
        whole, place = self._source
        return whole._score_in(whole.compute(), place)

    def reset(self) -> None:
        self._source[0].reset()

    @property
    def update_called(self) -> bool:
        return self._source[0].update_called

    @property
    def _forward_cache(self) -> Any:
        whole, place = self._source
        return whole._score_in(whole._forward_cache, place)

    @_forward_cache.setter
    def _forward_cache(self, _: Any) -> None:
        """The whole holds it."""


def _as_tensor(data: Data) -> torch.Tensor:
    return data if isinstance(data, torch.Tensor) else torch.tensor(np.asarray(data))


def _checked_prefix(prefix: Any) -> str:
    if not isinstance(prefix, str):
        raise invalid_parameter("prefix", prefix, "text, such as 'val_'")
    return prefix
