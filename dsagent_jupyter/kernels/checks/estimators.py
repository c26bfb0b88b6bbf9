"""Follows scikit-learn's fits, predictions and scores, and hands them to the checks for leakage."""

import sys
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from . import parts, scores, target_leaks, transformer_leaks
from .callers import is_library
from .fingerprints import SAMPLE_COLUMNS, Rows, rows_of, shape_of
from .ledger import Ledger
from .scores import Trial
from .taps import TAPS, Call, Check

MAX_FITS = 12
MAX_PREDICTIONS = 32

_METRICS = """
    accuracy_score average_precision_score balanced_accuracy_score brier_score_loss classification_report
    cohen_kappa_score confusion_matrix explained_variance_score f1_score fbeta_score jaccard_score log_loss
    matthews_corrcoef max_error mean_absolute_error mean_absolute_percentage_error mean_squared_error
    mean_squared_log_error median_absolute_error precision_recall_curve precision_recall_fscore_support
    precision_score r2_score recall_score roc_auc_score roc_curve root_mean_squared_error
    root_mean_squared_log_error top_k_accuracy_score zero_one_loss
"""
_VALIDATIONS = "cross_val_score cross_validate cross_val_predict learning_curve validation_curve permutation_test_score"


@dataclass(frozen=True, eq=False)
class Fit:
    estimator: "weakref.ref[Any]"
    state: tuple[int, ...]
    rows: Rows
    target: tuple[int, int] | None
    """A digest, for a supervised model."""
    token: object = field(default_factory=object)


@dataclass(frozen=True)
class Prediction:
    trial: Trial
    digests: frozenset[int]
    """One for each column, as a metric is often given one class's probabilities."""
    target: tuple[int, int] | None


def tap() -> None:
    for module, names, check in (("metrics", _METRICS, _on_metric), ("model_selection", _VALIDATIONS, _on_validation)):
        functions = getattr(sys.modules.get(f"sklearn.{module}"), "__dict__", {})
        for name in names.split():
            TAPS.add(functions.get(name), check)
    if base := getattr(sys.modules.get("sklearn.base"), "BaseEstimator", None):
        for kind in set(_descendants(base)):
            if _is_librarys(kind):
                _tap_methods(kind, ("fit", "fit_transform"), _on_fit)


def _descendants(kind: type) -> Iterator[type]:
    children: list[type] = kind.__subclasses__()
    for child in children:
        yield child
        yield from _descendants(child)


def _is_librarys(kind: type) -> bool:
    """The analyst's own classes are sent to workers with their code, so that must stay as it is."""
    return _is_library_module(kind.__module__)


@cache
def _is_library_module(name: str) -> bool:
    return name != "__main__" and is_library(getattr(sys.modules.get(name), "__file__", None) or "")


def _tap_methods(kind: type, names: tuple[str, ...], check: Check) -> None:
    for name in names:
        owner = next((base for base in kind.__mro__ if name in vars(base)), None)
        if owner and _is_librarys(owner):
            method = vars(owner)[name]
            TAPS.add(getattr(method, "fn", method), check)  # `available_if` keeps the function there.


def _data(call: Call) -> tuple[Any, Any, Any]:
    """The estimator, its features, and the target if there is one."""
    estimator, features, *_ = call.given.values()
    return estimator, features, call.given.get("y")


def _fit_of(estimator: Any, ledger: Ledger) -> Fit | None:
    fit = ledger.kept(Fit).get(id(estimator))
    return fit if fit and fit.estimator() is estimator and fit.state == parts.state_of(estimator) else None


def _is_supervised(estimator: Any, target: Any) -> bool:
    from sklearn.base import is_classifier, is_regressor  # type: ignore[import-untyped]

    return target is not None and (is_classifier(estimator) or is_regressor(estimator))


def _on_fit(call: Call, ledger: Ledger) -> None:
    estimator, features, target = _data(call)
    rows, is_supervised = rows_of(features), _is_supervised(estimator, target)
    digest = rows_of(target).digest() if is_supervised else None
    fit = Fit(weakref.ref(estimator), parts.state_of(estimator), rows, digest)
    # Only now, so that a step need not tap these for every class that is loaded.
    for fitted in (estimator, *([best] if (best := getattr(estimator, "best_estimator_", None)) is not None else [])):
        ledger.keep(id(fitted), replace(fit, estimator=weakref.ref(fitted), state=parts.state_of(fitted)), MAX_FITS)
        _tap_methods(type(fitted), ("transform",), _on_transform)
        _tap_methods(type(fitted), ("predict", "predict_proba", "decision_function"), _on_predict)
        _tap_methods(type(fitted), ("score",), _on_score)
    if call.name == "fit_transform":
        transformer_leaks.note(parts.learners_in(estimator), rows, rows, rows_of(call.result), ledger)
    elif hasattr(estimator, "get_support") and rows.cells.shape[1] == rows.width <= SAMPLE_COLUMNS:
        # The chosen columns are often taken by name, without `transform`.
        chosen = rows.cells[:, estimator.get_support()]
        selection = Rows(rows.count, chosen.shape[1], chosen, None)
        transformer_leaks.note(parts.learners_in(estimator), rows, rows, selection, ledger)
    if is_supervised:
        target_leaks.check(estimator, features, target, ledger)
        if parts.is_search(estimator):
            transformer_leaks.check(None, rows, parts.learners_in(estimator), ledger)
        if getattr(estimator, "oob_score", False):
            scores.tested(parts.model_name(estimator), rows.width, ledger)


def _on_transform(call: Call, ledger: Ledger) -> None:
    estimator, features, _ = _data(call)
    if fit := _fit_of(estimator, ledger):
        transformer_leaks.note(parts.learners_in(estimator), fit.rows, rows_of(features), rows_of(call.result), ledger)


def _trial(call: Call, ledger: Ledger) -> tuple[Fit, Trial] | None:
    estimator, features, _ = _data(call)
    fit = _fit_of(estimator, ledger)
    if not fit or not fit.target:
        return None
    rows = rows_of(features)
    is_in_sample = rows.are_among(fit.rows)
    is_held_out = not is_in_sample and not fit.rows.are_among(rows)
    if is_held_out:
        transformer_leaks.check(fit.rows, rows, parts.learners_in(estimator), ledger)
    name = parts.model_name(estimator)
    return fit, Trial(name, rows.width, fit.token, rows.count, fit.rows.count, is_in_sample, is_held_out)


def _on_score(call: Call, ledger: Ledger) -> None:
    if found := _trial(call, ledger):
        scores.scored(found[1], ledger)


def _on_predict(call: Call, ledger: Ledger) -> None:
    if found := _trial(call, ledger):
        _note_prediction(Prediction(found[1], _digests(call.result), found[0].target), ledger)


def _note_prediction(prediction: Prediction, ledger: Ledger) -> None:
    ledger.keep(object(), prediction, MAX_PREDICTIONS)
    ledger.for_this_step.append(prediction)


def _digests(values: Any) -> frozenset[int]:
    return frozenset(hash(column.tobytes()) for column in rows_of(values).cells.T)


def _on_metric(call: Call, ledger: Ledger) -> None:
    truth, predicted, *_ = call.given.values()
    rows = shape_of(predicted)[0]
    candidates = [p for p in reversed(ledger.kept(Prediction).values()) if p.trial.rows == rows]
    if not candidates:
        return
    digests, target = _digests(predicted) | _digests(truth), rows_of(truth).digest()
    same = (p for p in candidates if p.digests & digests)
    # Predictions are often thresholded or rescaled first.
    likely = (p for p in candidates if p.target == target or any(p is note for note in ledger.for_this_step))
    if prediction := next(same, None) or next(likely, None):
        scores.scored(prediction.trial, ledger)


def _on_validation(call: Call, ledger: Ledger) -> None:
    estimator, features, target = _data(call)
    if not _is_supervised(estimator, target):
        return
    rows, name = rows_of(features), parts.model_name(estimator)
    scores.tested(name, rows.width, ledger)
    if call.name == "cross_val_predict":
        trial = Trial(name, rows.width, object(), rows.count, rows.count, is_in_sample=False, is_held_out=True)
        _note_prediction(Prediction(trial, _digests(call.result), rows_of(target).digest()), ledger)
    target_leaks.check(estimator, features, target, ledger)
    transformer_leaks.check(None, rows, parts.learners_in(estimator), ledger)
