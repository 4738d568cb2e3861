"""How the rows were divided, and so what a result speaks of."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from bayes_pp.evaluation.text import count


@dataclass(frozen=True)
class Design:
    """How the rows were divided.

    Attributes
    ----------
    kind : {"holdout", "cross-validation", "predictions"}
        Whether one fit, several, or given predictions were tested.
    name : str
        Such as "10-fold cross-validation".
    features : list of str, or None
        The columns of X.
    n_train : int or None
        The training rows of a fit, on average.
    n_fits : int
        How many fits were trained.
    n_groups : int or None
        The groups among the test rows.
    seed : int or None
        The `random_state` that repeats the run, also when none was given.
    per_group : bool
        Whether each group had one decision, and so counts as one test row.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from bayes_pp import evaluate
    >>> X, y = load_iris(return_X_y=True)
    >>> result = evaluate(GaussianNB(), X, y, random_state=0)
    >>> result.design.name, result.design.seed
    ('Stratified holdout', 0)
    """

    kind: Literal["holdout", "cross-validation", "predictions"]
    name: str
    features: list[str] | None = None
    n_train: int | None = None
    n_fits: int = 0
    n_groups: int | None = None
    seed: int | None = None
    per_group: bool = False

    @property
    def subject(self) -> str:
        """What the result speaks of, the method under cross-validation and else the fitted rule."""
        return "method" if self.kind == "cross-validation" else "fitted rule"

    def describe(self, n_test: int) -> str:
        """The design in a sentence, for so many test rows.

        :meta private:
        """
        tested = count(n_test, "row")
        if self.per_group:
            tested = f"{count(n_test, 'group')}, each with one decision and counted as one row"
        elif self.n_groups is not None:
            tested += f" in {count(self.n_groups, 'group')}"
        if self.n_train is None:
            return f"{self.name}: {tested}."
        trained = count(self.n_train, "row")
        if self.n_fits > 1:
            trained += f" in each of {self.n_fits:,} fits"
        return f"{self.name}: trained on {trained}, tested on {tested}."

    def to_dict(self) -> dict[str, Any]:
        """The attributes but `features`, as JSON values.

        Returns
        -------
        dict

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> result.design.to_dict()["kind"]
        'predictions'
        """
        return {key: value for key, value in asdict(self).items() if key != "features"}
