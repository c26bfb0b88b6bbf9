"""A model scored only on rows that it was fitted on."""

from dataclasses import dataclass

from ...domain.findings import Finding
from .ledger import Ledger

MAX_TESTED = 64


@dataclass(frozen=True)
class Trial:
    """A model met some rows."""

    model: str
    width: int
    fit: object
    """Stands for one fitting of one estimator."""
    rows: int
    fitted_rows: int
    is_in_sample: bool
    is_held_out: bool
    """Neither holds for a mix of both, as when the whole table is scored."""


@dataclass(frozen=True)
class Tested:
    pass


def scored(trial: Trial, ledger: Ledger) -> None:
    if trial.is_held_out:
        ledger.keep(trial.fit, Tested(), MAX_TESTED)
        tested(trial.model, trial.width, ledger)
    known = ledger.kept(Tested)
    # A training score beside an honest one shows overfitting, also after a refit on all rows.
    is_compared = trial.fit in known or ((trial.model, trial.width) in known and trial.rows == trial.fitted_rows)
    if trial.is_in_sample and not is_compared:
        text = f"{trial.model} was scored only on {trial.rows:,} rows that it was fitted on."
        ledger.report(Finding("leakage", text, f"score of {trial.model}"), trial)


def tested(model: str, width: int, ledger: Ledger) -> None:
    ledger.keep((model, width), Tested(), MAX_TESTED)
    ledger.mend(Trial, lambda earlier: earlier.model == model)
