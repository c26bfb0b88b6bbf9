"""What a scikit-learn estimator is made of, read from its public attributes."""

from collections.abc import Iterator
from typing import Any

# These take no statistics from the rows: at most the list of categories.
_LEARN_NOTHING = frozenset(
    {
        *("OneHotEncoder", "OrdinalEncoder", "LabelEncoder", "LabelBinarizer", "MultiLabelBinarizer"),
        *("PolynomialFeatures", "FunctionTransformer", "Normalizer", "Binarizer", "MissingIndicator"),
        *("DictVectorizer", "FeatureHasher", "HashingVectorizer", "AdditiveChi2Sampler"),
        *("GaussianRandomProjection", "SparseRandomProjection"),
    }
)


def parts_of(estimator: Any) -> Iterator[Any]:
    """Pipelines, unions and searches are replaced by what they hold, in order."""
    for holder in ("steps", "transformers", "transformer_list"):
        if isinstance(entries := getattr(estimator, holder, None), list | tuple):
            for part in [*(entry[1] for entry in entries), getattr(estimator, "remainder", None)]:
                if hasattr(part, "fit"):
                    yield from parts_of(part)
            return
    if is_search(estimator):
        yield from parts_of(estimator.estimator)
    else:
        yield estimator


def is_search(estimator: Any) -> bool:
    return hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")


def model_name(estimator: Any) -> str:
    return type([estimator, *parts_of(estimator)][-1]).__name__


def learners_in(estimator: Any) -> tuple[str, ...]:
    return tuple(
        type(part).__name__
        for part in parts_of(estimator)
        if type(part).__name__ not in _LEARN_NOTHING
        and type(part).__module__.startswith("sklearn.")
        and getattr(part, "strategy", None) != "constant"
    )


def state_of(estimator: Any) -> tuple[int, ...]:
    """Changes when the estimator is fitted again, as it may be between steps."""
    fitted = estimator if is_search(estimator) else [estimator, *parts_of(estimator)][-1]
    fitted = estimator if hasattr(estimator, "transformers") else fitted
    return tuple(id(value) for name, value in vars(fitted).items() if name.endswith("_"))


def uses_column(estimator: Any, position: int, name: Any) -> bool:
    """False where a step at the front drops this column, or where that cannot be told."""
    if is_search(estimator):
        return uses_column(getattr(estimator, "best_estimator_", estimator.estimator), position, name)
    if steps := getattr(estimator, "steps", None):
        return uses_column(steps[0][1], position, name)
    if hasattr(estimator, "transformers"):
        fates = []
        for _, part, columns in getattr(estimator, "transformers_", estimator.transformers):
            if callable(columns) or isinstance(columns, slice):
                return False
            chosen = [columns] if isinstance(columns, str | int) else list(columns)
            if name in chosen or position in chosen:
                fates.append(part)
        return any(fate != "drop" for fate in fates or [estimator.remainder])
    is_own_code = type(estimator).__name__ == "FunctionTransformer" or type(estimator).__module__ == "__main__"
    return not is_own_code
