"""How the rows were divided, and so what a result speaks of."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from bayes_pp.evaluation.text import count


@dataclass(frozen=True)
class Design:
    kind: Literal["holdout", "cross-validation", "predictions"]
    name: str  # such as "10-fold cross-validation"
    features: list[str] | None = None
    n_train: int | None = None  # the mean over fits, under cross-validation
    n_fits: int = 0
    n_groups: int | None = None  # among the test rows
    seed: int | None = None

    @property
    def subject(self) -> str:
        """Cross-validation refits, so it says nothing of any one fitted rule."""
        return "method" if self.kind == "cross-validation" else "fitted rule"

    def describe(self, n_test: int) -> str:
        tested = count(n_test, "row")
        if self.n_groups is not None:
            tested += f" in {count(self.n_groups, 'group')}"
        if self.n_train is None:
            return f"{self.name}: {tested}."
        trained = count(self.n_train, "row")
        if self.n_fits > 1:
            trained += f" in each of {self.n_fits:,} fits"
        return f"{self.name}: trained on {trained}, tested on {tested}."

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "features"}
