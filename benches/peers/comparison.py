"""Decides which of a row's times are for the same result as ours."""

import math
from dataclasses import dataclass, field

import numpy as np

from cases import Case
from protocol import Answer

OUR_COLUMNS = ("dense", "default")
# egobox-gp always estimates a constant mean and the overall variance, so its model is close to
# the row's but not the same: its predictions differ a little, and its LML can be higher.
OWN_MODEL = "egobox-gp"
LML_TOLERANCE = 0.05
TOLERANCE = 1e-4
LOOSE_TOLERANCE = 0.2


@dataclass
class Comparison:
    rivals: list[str] = field(default_factory=list)  # the peers whose times count
    notes: list[str] = field(default_factory=list)
    sound: bool = True  # false if our own result is in doubt


def compare(case: Case, answers: dict[str, Answer], ours: str) -> Comparison:
    timed = {name: answer.checks for name, answer in answers.items() if answer.seconds}
    comparison = Comparison()
    if ours in timed:
        by_kind = compare_fits if case.job.operation.endswith("fit") else compare_values
        comparison = by_kind(case, timed, ours)
    for name, answer in answers.items():
        if answer.error:
            comparison.notes.append(f"{name} failed: {' '.join(answer.error.split())[:200]}")
            comparison.sound &= name not in OUR_COLUMNS
    return comparison


def compare_values(case: Case, checks: dict[str, list[float]], ours: str) -> Comparison:
    def agrees(name: str) -> bool:
        loose = name == OWN_MODEL or case.job.operation == "draws"
        tolerance = LOOSE_TOLERANCE if loose else TOLERANCE
        return len(checks[name]) == len(checks[ours]) and all(
            math.isclose(a, b, rel_tol=tolerance, abs_tol=1e-7)
            for a, b in zip(checks[name], checks[ours], strict=True)
        )

    differing = [name for name in checks if not agrees(name)]
    peers = [name for name in checks if name not in OUR_COLUMNS]
    rivals = [name for name in peers if name not in differing]
    notes = [f"{name} gave {checks[name]}, and we {checks[ours]}" for name in differing]
    consistent = not set(differing) & set(OUR_COLUMNS)
    return Comparison(rivals, notes, sound=consistent and bool(rivals or not peers))


def in_data_units(case: Case, name: str, checks: list[float]) -> tuple[float, float | None]:
    """A fit's LML, and its test RMSE if the row has test data."""
    lml, means = checks[0], np.array(checks[1:])
    if not case.split:
        return lml, None
    y = case.split.y
    if not (case.job.defaults and name in OUR_COLUMNS):
        lml, means = lml - len(y) * math.log(y.std()), means * y.std() + y.mean()
    return lml, math.sqrt(np.mean((means - case.split.test_y) ** 2))


def compare_fits(case: Case, checks: dict[str, list[float]], ours: str) -> Comparison:
    """Peers count if their LML is as good as ours. If none is, the nearest one counts."""
    fits = {name: in_data_units(case, name, values) for name, values in checks.items()}
    lml, rmse = fits[ours]
    peers = {name: fit for name, fit in fits.items() if name not in OUR_COLUMNS}
    reached = (
        f"{name} {value:.3f}" + (f" (test RMSE {error:.4g})" if error else "")
        for name, (value, error) in fits.items()
    )
    result = Comparison(notes=[f"LML or bound: {', '.join(reached)}"])
    for name, (peer_lml, peer_rmse) in peers.items():
        if peer_lml >= lml - LML_TOLERANCE:
            result.rivals.append(name)
        predicts_better = len(case.job.inducing) and rmse and peer_rmse and peer_rmse < rmse
        if name != OWN_MODEL and (peer_lml > lml + LML_TOLERANCE or predicts_better):
            result.notes.append(f"**our fit is worse than {name}'s**")
            result.sound = False
    if peers and not result.rivals:
        result.rivals = [max(peers, key=lambda name: peers[name][0])]
        result.notes.append("no peer reaches our LML, so the ratio is to the nearest")
    return result
