"""Writes `reproduction.csv`, `claims.csv` and `reproduction.html`, and shows the gist in the terminal."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from skinlab.data.tables import write_csv
from skinlab.reports import plots
from skinlab.reports.findings import Cell
from skinlab.reports.pages import write_page
from skinlab.reports.tables import RATE_NAMES, SPLIT_NAMES, Table, cohort_table, rate
from skinlab.reproduction.figures import SECTIONS
from skinlab.reproduction.findings import CLAIM_METRICS, Findings, metric_on
from skinlab.terminal import note, say, show_table

_METRIC_NAMES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "loss": "Loss",
    "mcc": "MCC",
    "auroc_of_labels": "AUROC of hard labels, micro",
    "malignant_called_benign": "Malignant called benign",
    **{f"{key}_{average}": f"{name}, {average}" for key, name in RATE_NAMES.items() for average in ("micro", "macro")},
}
_STANDING = {
    "full": "",
    "modified": "This is not a reproduction: its settings or data depart from the paper's.",
    "small": "This is not a reproduction: it is a reduced run, and its scores are not comparable with the paper's.",
    "smoke": "This is not a reproduction: it only checks that every cell runs, and its scores mean nothing.",
}


def write_reproduction(protocols: Sequence[Findings], output_dir: Path) -> None:
    first = protocols[0]
    folder = output_dir / f"{first.paper.name}-{first.scale}"
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(pd.concat([findings.scores for findings in protocols]).round(6), folder / "reproduction.csv")
    write_csv(pd.concat([findings.claims for findings in protocols]).round(6), folder / "claims.csv")
    headline, claims = _headline_table(protocols), _claim_tables(protocols)
    drawn = [findings for findings in protocols if len(findings.cohort.classes) <= plots.MOST_CLASSES_DRAWN]
    write_page(
        folder / "reproduction.html",
        "reproduction.html",
        title=f"{first.paper.name}, scale={first.scale}",
        paper=first.paper,
        standing=_STANDING[first.scale],
        protocols=protocols,
        repeats=len(next(iter(first.cells.values())).runs),
        headline=headline,
        claims=claims,
        mcnemar=_mcnemar_table(protocols),
        by_cell={cell: _cell_table(protocols, cell) for cell in first.cells},
        counts={findings.protocol: cohort_table(findings.cohort) for findings in protocols},
        sections={each.protocol: [SECTIONS[name](each) for name in first.paper.figures] for each in drawn},
        departures=_departures(protocols),
    )
    say("\nOn the test split, with 95% intervals", "bold")
    show_table(*headline, text_columns=2)
    for claim, table in claims.items():
        say(f"Claim: {claim}", "bold")
        show_table(*table, text_columns=3)
    if _STANDING[first.scale]:
        note(_STANDING[first.scale])
    say(f"Report: {(folder / 'reproduction.html').absolute()}", "bold")


def _departures(protocols: Sequence[Findings]) -> list[str]:
    texts = list(dict.fromkeys(text for findings in protocols for text in findings.departures))
    if protocols[-1].protocol == "strict":
        texts.append("The strict protocol does not split as the paper does, so the published scores are not for it.")
    return texts


def _interval(row: pd.Series, sign: str = "") -> str:
    value, low, high = (f"{row[column]:{sign}.3f}" for column in ("ours", "ci_low", "ci_high"))
    verdict = f", {row['verdict']}" if "verdict" in row else ""
    return "-" if pd.isna(row["ours"]) else Cell(value + verdict, f"({low} to {high})")


def _published(value: float, sign: str = "") -> str:
    return rate(value) if pd.isna(value) else f"{value:{sign}.4g}"


def _ours(findings: Findings, cell: str, metric: str) -> str:
    rows = findings.scores[(findings.scores["cell"] == cell) & (findings.scores["metric"] == metric)]
    return _interval(rows.iloc[0]) if len(rows) else "-"


def _headline_table(protocols: Sequence[Findings]) -> Table:
    first = protocols[0]
    columns = [(findings, metric) for metric in CLAIM_METRICS for findings in protocols]
    rows = [
        [name, cell.networks, _published(first.published(name, "accuracy"))]
        + [_ours(findings, name, metric) for findings, metric in columns]
        for name, cell in first.cells.items()
    ]
    names = [f"{_METRIC_NAMES[metric]} ({findings.protocol} protocol)" for findings, metric in columns]
    return Table(["Cell", "Trained network", "Published accuracy", *names], rows)


def _cell_table(protocols: Sequence[Findings], cell: str) -> Table:
    columns = [(findings, split) for findings in protocols for split in findings.estimates]
    rows = [
        [_METRIC_NAMES[metric], _published(protocols[0].published(cell, metric))]
        + [_ours(findings, cell, metric_on(split, metric)) for findings, split in columns]
        for metric in protocols[0].metrics
    ]
    names = [f"{SPLIT_NAMES[split].capitalize()} ({findings.protocol} protocol)" for findings, split in columns]
    return Table(["Metric", "Published", *names], rows)


def _claim_tables(protocols: Sequence[Findings]) -> dict[str, Table]:
    names = [f"Difference ({each.protocol} protocol)" for each in protocols]
    tables: dict[str, Table] = {}
    for index, row in protocols[0].claims.iterrows():
        found = [findings.claims.loc[index] for findings in protocols]
        table = tables.setdefault(row["claim"], Table(["Cell", "Against", "Metric", "Published", *names], []))
        table.rows.append(
            [row["cell"], row["baseline"], _METRIC_NAMES[row["metric"]], _published(row["published"], "+")]
            + [_interval(each, "+") for each in found]
        )
    return tables


def _mcnemar_table(protocols: Sequence[Findings]) -> Table:
    formats = ("gained", ",.0f"), ("lost", ",.0f"), ("chi_square", ".2f"), ("p_chi_square", ".2g"), ("p_exact", ".2g")
    claims = [row for findings in protocols for row in findings.claims.to_dict("records")]
    rows = [
        [row["cell"], row["baseline"], row["protocol"], *(format(row[f"mcnemar_{key}"], form) for key, form in formats)]
        for row in claims
        if row["metric"] == "accuracy"
    ]
    return Table(["Cell", "Against", "Protocol", "Gained (b)", "Lost (c)", "(b - c)² / (b + c)", "p", "Exact p"], rows)
