"""What an audit measured, and what that means, worst first."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import Literal, NamedTuple

import pandas as pd

from skinlab.data import Cohort
from skinlab.errors import some

_TELLING_AUROC, _GIVEAWAY_AUROC = 0.65, 0.9
_OFTEN_MISSING = 0.1
_LEVELS = "problem", "warning", "note"


class Finding(NamedTuple):
    level: Literal["problem", "warning", "note"]
    text: str


@dataclass(frozen=True)
class Audit:
    cohort: Cohort
    folder: Path
    pairs: pd.DataFrame
    leaks: Mapping[str, pd.DataFrame]
    """For each held-out part, by its name in words, which links lead from its images to training."""
    leaks_by_image: pd.DataFrame
    """The same for the test part of a split by image."""
    shortcuts: pd.DataFrame
    missing: pd.DataFrame
    sizes: pd.DataFrame
    left_out: str
    """Why there was no search for second photographs, or empty."""

    @property
    def confirmed(self) -> pd.DataFrame:
        return self.pairs[self.pairs["kind"] != "possible"]

    @property
    def conflicts(self) -> pd.DataFrame:
        return self.confirmed.query("label_a != label_b")

    @property
    def dropped_reasons(self) -> pd.Series:
        return self.cohort.dropped["reason"].str.split(":").str[0].value_counts()

    def findings(self) -> list[Finding]:
        found = [*self._leakage(), *self._duplicates(), *self._shortcuts(), *self._gaps()]
        return sorted(found, key=lambda finding: _LEVELS.index(finding.level))

    def _leakage(self) -> Iterator[Finding]:
        leaking = [
            f"{leaks['any'].sum():,} of {len(leaks):,} {part} images ({leaks['any'].mean():.1%})"
            for part, leaks in self.leaks.items()
            if leaks["any"].any()
        ]
        shared = "a patient, a lesion or a duplicate with training"
        if leaking:
            advice = " A split by image does this; use split=grouped." if self._splits_groups else ""
            yield Finding("problem", f"The split leaks: {' and '.join(leaking)} share {shared}.{advice}")
        else:
            yield Finding("note", f"No held-out image was found to share {shared}.")
        by_image = self.leaks_by_image["any"]
        if by_image.any():
            by_class = by_image.groupby(self.cohort.table["label"]).mean()
            yield Finding(
                "note",
                f"A split by image would leak {by_image.mean():.0%} of its test images, and {by_class.max():.0%} of "
                f"those of {by_class.idxmax()}.",
            )

    @property
    def _splits_groups(self) -> bool:
        return bool(self.cohort.table.groupby("group")["split"].nunique().max() > 1)

    def _duplicates(self) -> Iterator[Finding]:
        pairs, apart = self.confirmed, self.confirmed[~self.confirmed["same_group"]]
        if len(self.conflicts):
            examples = (
                f"{pair.image_a} ({pair.label_a}) with {pair.image_b} ({pair.label_b})"
                for pair in self.conflicts.itertuples()
            )
            yield Finding(
                "problem",
                f"The labels disagree in {len(self.conflicts):,} pair(s) of duplicates: {some(examples, 3, '; ')}.",
            )
        if apart["listed"].any():
            option = quote(f"split.duplicates={self.folder / 'duplicates.csv'}")
            yield Finding(
                "problem",
                f"{apart['listed'].sum():,} pair(s) of duplicates lie in different groups, so a split can part them. "
                f"Train with {option} to keep each pair together.",
            )
        if not self.pairs["listed"].all():
            yield Finding(
                "warning",
                f"{(~self.pairs['listed']).sum():,} weak pair(s) are not in duplicates.csv, because they would "
                "chain many groups into one. The page marks them; add those that are real.",
            )
        if self.left_out:
            yield Finding("warning", f"Only copies were searched for, not second photographs or crops. {self.left_out}")
        yield Finding(
            "note",
            f"The pixels show {len(pairs):,} pair(s) of duplicates, of which {pairs['same_lesion'].sum():,} share a "
            f"lesion id, and {len(self.pairs) - len(pairs):,} more that are possible.",
        )

    def _shortcuts(self) -> Iterator[Finding]:
        scores = self.shortcuts
        telling = scores[(scores["auroc"] >= _TELLING_AUROC) & (scores["auroc"] > 0.5 + 3 * scores["noise"])]
        for best in telling.sort_values("auroc", ascending=False).drop_duplicates("clue").itertuples():
            # Age and site are real evidence, up to a point. The other clues never are.
            is_evidence = best.clue == "metadata" and best.auroc < _GIVEAWAY_AUROC
            advice = "A model must beat that." if is_evidence else "A model may learn this in place of the lesion."
            if best.column:
                advice += f" The column {best.column!r} gives most away."
            if best.column in self.cohort.inputs and not is_evidence:
                advice += " If it is known only after the diagnosis, remove it from data.inputs."
            yield Finding(
                "note" if is_evidence else "warning",
                f"The label can be guessed from {best.clue} alone: the AUROC for {best.label} is {best.auroc:.2f}. "
                + advice,
            )

    def _gaps(self) -> Iterator[Finding]:
        for reason, count in self.dropped_reasons.items():
            yield Finding("note", f"Left out, and listed in dropped.csv: {count:,} row(s), {reason}.")
        shares = self.missing.mean()
        if len(often := shares[shares >= _OFTEN_MISSING]):
            listed = ", ".join(f"{name} for {share:.0%}" for name, share in often.items())
            yield Finding("note", f"Values are missing: {listed} of the images.")
        yield from (Finding("note", text) for text in self.cohort.notes)
