"""The evaluation of one rule."""

from typing import Any

from bayes_pp.core.codes import json_label
from bayes_pp.evaluation.results import evaluation_tables, wording
from bayes_pp.evaluation.results.draws import Variable
from bayes_pp.evaluation.results.measurement import Measurement
from bayes_pp.evaluation.results.result import Result
from bayes_pp.evaluation.text import Section


class Evaluation(Measurement, Result):
    """How well one rule classifies held-out rows."""

    @property
    def headline(self) -> str:
        return wording.headline(self)

    @property
    def warnings(self) -> list[str]:
        wider = self.refit.diagnostics if isinstance(self.refit, Measurement) else []
        return wording.unconverged(self.diagnostics + wider)

    @property
    def notes(self) -> list[str]:
        return wording.notes(self)

    def _context(self) -> list[str]:
        return wording.context(self)

    def _details(self, full: bool) -> list[Section]:
        return evaluation_tables.details(self, full)

    def _fields(self, full: bool) -> dict[str, Any]:
        names = "model", "features", "n_train", "n_test", "n_correct", "n_answered", "majority_rate"
        fields = {name: getattr(self, name) for name in names}
        fields["labels"] = [json_label(label) for label in self.labels]
        fields |= {name: value.to_dict() for name, value in self.metrics(full).items()}
        fields |= {
            "confusion": self.confusion.tolist(),
            "design": self.design.to_dict(),
            "diagnostics": [found.to_dict() for found in self.diagnostics if found is not None],
        }
        if self.positive is not None:
            asked = "positive", "threshold", "aim", "direction"
            fields |= {name: json_label(getattr(self, name)) for name in asked}
        if self.prevalence is not None:
            fields["prevalence"] = {str(k): float(share) for k, share in self.prevalence.items()}
        if self.model_pcc is not None:
            fields["model_pcc"] = self.model_pcc.to_dict()
        if full:
            for name, values in self.class_metrics().items():
                fields[name] = {str(label): value.to_dict() for label, value in values.items()}
            fields["calibration"] = self.calibration.to_dict() if self.calibration else None
        if full and self.positive is not None:
            curves = {
                name: getattr(self, name) for name in ("roc", "precision_recall", "net_benefit")
            }
            fields |= {name: curve and curve.to_dict() for name, curve in curves.items()}
        return fields

    def _variables(self, full: bool) -> list[Variable]:
        variables = [Variable(name, [value]) for name, value in self.metrics(full).items()]
        if self.model_pcc is not None:
            variables.append(Variable("model_pcc", [self.model_pcc.pcc]))
        if full:
            variables += [
                Variable(name, [*values.values()], {"class_label": [*map(str, self.labels)]})
                for name, values in self.class_metrics().items()
            ]
        return variables
