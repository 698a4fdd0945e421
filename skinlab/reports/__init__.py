"""Plots and self-contained HTML pages."""

from skinlab.reports.run import write_run_report

__all__ = ["write_run_report"]
