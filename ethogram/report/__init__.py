"""One self-contained report.html for one or more runs."""

from ethogram.report.page import write_report

__all__ = ["write_report"]
