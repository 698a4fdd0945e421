"""Tables in Markdown and LaTeX. Whatever a cell holds is shown as text."""

import re
from collections.abc import Sequence

from skinlab.reports.findings import Cell
from skinlab.reports.tables import Table

# An underscore inside a word means nothing to Markdown.
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # at the start of a row, these would belong to the line break
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$"}
)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def markdown(table: Table, text_columns: int) -> str:
    rows = [[_MARKDOWN_SIGNS.sub(r"\\\g<0>", _one_line(cell)) for cell in row] for row in (table.header, *table.rows)]
    rows.insert(1, [":--" if position < text_columns else "--:" for position in range(len(table.header))])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def latex(table: Table, text_columns: int) -> str:
    """A tabular that shrinks to the line's width if it must. Intervals go on a line below their scores."""

    def line(cells: Sequence[str], size: str = "") -> str:
        return " & ".join(size + _one_line(cell).translate(_LATEX_SIGNS) if cell else "" for cell in cells) + r" \\"

    lines = [
        "% Needs the packages booktabs and graphicx.",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * text_columns:r<{len(table.header)}}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
    ]
    for row in table.rows:
        lines.append(line([cell.main if isinstance(cell, Cell) else cell for cell in row]))
        if any(asides := [cell.aside if isinstance(cell, Cell) else "" for cell in row]):
            lines.append(line(asides, r"\scriptsize "))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", ""])
