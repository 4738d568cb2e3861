"""Size limits, checked before anything large is allocated."""

from numbers import Integral

from bayes_pp.core.errors import InputError

MAX_CLASSES = 1_000
MAX_LEVELS = 100  # of one category
MAX_EXPLAINED = 300  # features
MAX_WEIGHT = 1e10  # rows, real or imagined; more would cost the Student-t density its accuracy
MAX_ARRAY_BYTES = 2 * 10**9


def require_room(numbers: float, what: str, remedy: str) -> None:
    """Refuse `what` if its float64 `numbers` exceed the limit for one request."""
    if numbers * 8 > MAX_ARRAY_BYTES:
        raise InputError(
            f"{what} would take {numbers * 8 / 1e9:,.1f} GB, over the limit of "
            f"{MAX_ARRAY_BYTES / 1e9:g} GB. {remedy}"
        )


def require_few_levels(name: str, levels: int) -> None:
    if levels > MAX_LEVELS:
        raise InputError(
            f"The category {name!r} has {levels:,} levels, over the limit of {MAX_LEVELS}. "
            "Join its rare levels, or leave it out."
        )


def require_few_features(features: int, what: str) -> None:
    if features > MAX_EXPLAINED:
        raise InputError(
            f"{what} takes up to {MAX_EXPLAINED} features, and the classifier has {features:,}. "
            "Fit it to fewer, such as the shortlist that importance gives."
        )


def require_draws(draws: int, chains: int) -> None:
    if not all(isinstance(count, Integral) and count > 0 for count in (draws, chains)):
        raise InputError(f"draws and chains must be 1 or more; got {draws!r} and {chains!r}.")


def require_room_for_draws(draws: int, classes: int, features: int) -> None:
    require_room(
        draws * classes * features * (features + 1),
        f"{draws:,} draws of {classes} covariance matrices of {features:,} features",
        "Ask for fewer draws, or use fewer features. Predictions need no draws.",
    )
