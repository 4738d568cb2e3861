"""One self-contained HTML page for a result."""

from bayes_pp.report.page import write_report

__all__ = ["write_report"]
