import shlex

import pandas as pd
import pytest

from skinlab.building import build
from skinlab.workflows.jobs import compose_jobs
from tests.helpers import only_run, tiny, write_data_set, write_image


@pytest.fixture
def sheet(tmp_path):
    folder = tmp_path / "Klinik Süd"
    rows = [
        {
            "Nr": row,
            "PatNr": f"{row // 2:04}",
            "Aufnahme": f"IMG_000{row % 2}.jpg",
            "Diagnose": ["Nävus", "Melanom", "no", "${x}"][row // 2 % 4] if row else "",
            "Verdachtsdiagnose": "Nävus",
            "Alter": 50,
            "Geschlecht": "wm"[row // 2 % 2],
            "Lokalisation": ["Rücken", "face"][row % 2],
        }
        for row in range(48)
    ]
    for row in rows:
        write_image(folder / row["PatNr"] / row["Aufnahme"], row["Nr"])
    pd.DataFrame(rows).to_excel(folder / "Fälle 2024.xlsx", index=False, startrow=2)
    return folder / "Fälle 2024.xlsx"


def printed_arguments(outcome):
    assert outcome.code == 0, outcome.err
    words = shlex.split(outcome.out.splitlines()[-1])
    assert words[:3] == ["python", "-m", "skinlab.train"]
    return words[3:]


def cohort_of(arguments, tmp_path):
    return build(compose_jobs(arguments[2:], config_dir=tmp_path / "configs")[0].config["data"], "data").read()


def test_the_printed_command_trains(sheet, skinlab, tmp_path):
    outcome = skinlab("init", sheet)
    assert "Fill in synonyms.site for Rücken" in outcome.out
    assert "Check columns.label: it could also be Verdachtsdiagnose" in outcome.out
    arguments = printed_arguments(outcome)
    trained = skinlab("train", *arguments[:2], *tiny(*arguments[2:]))
    assert trained.code == 0, trained.err
    cohort = only_run(tmp_path / "runs").cohort
    assert cohort.classes == ["${x}", "Melanom", "Nävus", "no"]
    assert cohort.dropped["image_id"].tolist() == ["0000/IMG_0000"]
    row = cohort.table.set_index("image_id").loc["0007/IMG_0001"]
    assert row[["group", "age", "sex", "site"]].tolist() == ["0007", 50, "male", "head/neck"]


def test_edits_take_effect_and_are_never_overwritten(sheet, skinlab, tmp_path):
    arguments = printed_arguments(skinlab("init", sheet))
    (config,) = tmp_path.glob("configs/data/*.yaml")
    text = config.read_text().replace('"Rücken": ""', '"Rücken": posterior torso').replace(': "no"', ": Nävus")
    config.write_text(text.replace("malignant: null", "malignant: [Melanom]"))
    assert "exists" in skinlab("init", sheet).err
    cohort = cohort_of(arguments, tmp_path)
    assert (cohort.classes, cohort.malignant) == (["${x}", "Melanom", "Nävus"], {"Melanom"})
    assert set(cohort.table["site"]) == {"posterior torso", "head/neck"}


def test_a_column_that_cannot_be_guessed_is_asked_for(skinlab, tmp_path):
    write_data_set(tmp_path / "data", label=None, result=["NV", "BCC"] * 12)
    assert "--column label=NAME" in skinlab("init", "data/labels.csv").err
    arguments = printed_arguments(skinlab("init", "data/labels.csv", "--column", "label=result"))
    assert cohort_of(arguments, tmp_path).malignant == {"BCC"}


def test_a_melanoma_that_joins_the_table_later_is_malignant(skinlab, tmp_path):
    write_data_set(tmp_path / "data", 6, label=["NV", "BCC"] * 3)
    arguments = printed_arguments(skinlab("init", "data/labels.csv"))
    write_data_set(tmp_path / "data", 9, label=["NV", "BCC"] * 3 + ["melanoma"] * 3)
    assert cohort_of(arguments, tmp_path).malignant == {"BCC", "melanoma"}
