"""How fast each row has to be, and how fast it could be."""

from dataclasses import dataclass

from cases import MANY, Case


@dataclass(frozen=True)
class Target:
    peer: float  # our speed over the fastest peer's
    sklearn: float | None = None  # and over scikit-learn's
    and_floor: float | None = None  # the most time allowed, in floors
    or_floor: float | None = None  # a time, in floors, that is enough by itself
    column: str = "default"  # which of our times is judged

    def __str__(self) -> str:
        forms = {
            "{:g}×": self.peer,
            ", {:g}× scikit-learn": self.sklearn,
            ", {:g} floors": self.and_floor,
            " or {:g} floors": self.or_floor,
        }
        return "".join(form.format(value) for form, value in forms.items() if value)

    def verdict(self, peer: float | None, sklearn: float | None, floors: float | None) -> str:
        """Judges the ratios that were measured."""
        if self.or_floor and floors and floors <= self.or_floor:
            return "met"
        if peer is None:
            return "no peer"
        missed = (
            peer < self.peer
            or (self.sklearn and sklearn and sklearn < self.sklearn)
            or (self.and_floor and floors and floors > self.and_floor)
        )
        return "**missed**" if missed else "met"


def target(case: Case) -> Target:
    match case.operation:
        case "lml":
            return Target(2.5, 8, and_floor=1.7 if case.n >= 2000 else None, column="dense")
        case "fit" if case.kernel == "sine-rbf":
            return Target(3, 20) if case.n == 100 else Target(50)
        case "fit":
            return Target(3, 10)
        case "sparse-fit":
            return Target(8)
        case operation if operation == f"mean-{MANY}":
            return Target(5)
    return Target(2, or_floor=1.25 if floor_flops(case) else None)


def floor_flops(case: Case) -> float | None:
    """The dense solver's matrix arithmetic, on rows where that is most of the work."""
    n, m = case.n, len(case.job.query)
    joint = m * n**2 + m**2 * n
    flops = {
        "lml": n**3,
        "condition": n**3 / 3,
        "leave_one_out": n**3 / 3,
        "predict": m * n**2 if m > 1 else None,
        "covariance": joint,
        "draws": joint + m**3 / 3 + m**2 * case.job.draws,
    }
    return flops.get(case.job.operation) if n >= 300 else None
