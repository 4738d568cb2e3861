"""Every metric's name in code and in words."""

TITLES = {
    "pcc": "PCC",
    "answered": "share answered",
    "expected_cost": "expected cost",
    "pcc_at_prevalence": "PCC at the given prevalence",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "brier": "Brier score",
    "auc": "AUC",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "lr_positive": "LR+",
    "lr_negative": "LR-",
    "recall": "recall",
    "precision": "precision",
    "f1": "F1",
}
DIAGNOSTIC = ("sensitivity", "specificity", "ppv", "npv", "lr_positive", "lr_negative")
BY_CLASS = ("recall", "precision", "f1")
LOWER_IS_BETTER = {"expected_cost", "log_loss", "brier", "lr_negative"}
# Those that are given at the stated prevalence, if there is one.
AT_PREVALENCE = {"answered", "expected_cost", "log_loss", "brier", "ppv", "npv", "precision", "f1"}


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
