"""`skinlab compare` on prediction files from elsewhere."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skinlab.reports import markup
from skinlab.reports.tables import Table
from tests.comparing.made_up_runs import NUMBER, ROWS, read, write_run
from tests.evaluation.made_up import CLASSES, guesses, lesions


def test_a_files_own_patients_count_beside_a_run_that_knows_only_lesions(compare):
    table = write_run().predictions.table
    table.merge(ROWS[["image_id"]].assign(patient_id=NUMBER // 6)).to_csv("theirs.csv", index=False)
    compare("runs", "theirs.csv")
    assert "resampling 25 groups" in Path("comparison/comparison.html").read_text()


def test_two_kinds_of_one_disease_stay_two_classes(compare):
    classes = ["mel", "melanoma", "nevus"]
    guesses(lesions(classes=classes), classes=classes).write(Path("model.csv"))
    compare("model.csv")
    assert list(read("per_class")["class"]) == classes


def test_anyones_file_scores_as_the_run_that_it_equals(compare):
    run = write_run()
    theirs = run.predictions.table.drop(columns="predicted").sample(frac=1, random_state=0)
    theirs = (
        theirs.replace({"melanoma": "MEL", "val": "Validation"})
        .rename(columns={"p_melanoma": "p_mel"})
        .rename(columns=str.upper)
    )
    Path("theirs.csv").write_text(
        "My model\n\n" + theirs[theirs.columns[::-1]].set_axis(theirs.index).to_csv(sep=";", decimal=",", index=False)
    )
    Path("unlabelled").mkdir()
    run.predictions.part("test").table.drop(columns=["label", "split"]).to_csv(
        "unlabelled/predictions.csv", index=False
    )
    ROWS[["image_id"]].assign(Clinic=np.take(["north", "North", "south"], NUMBER // 3 % 3)).to_csv(
        "more.csv", index=False
    )
    compare("runs", "theirs.csv", "unlabelled", "--table", "more.csv", "--by", "Clinic", "--baseline", "theirs")
    assert len(read("results")) == 3 and (read("differences")["difference"].abs() < 1e-9).all()
    assert read("subgroups").query("column == 'clinic' and setting == 'theirs'")["images"].tolist() == [68, 32]

    with_groups = read("results")["accuracy_low"][0]
    assert "take them as independent" in compare("theirs.csv")
    assert read("results")["accuracy_low"][0] > with_groups and "malignant_auroc" in read("results")


@pytest.mark.figures
def test_users_text_stays_text_in_every_file(compare):
    classes = ["<script>x</script>", r"=1+$\oops$|%"]
    for seed, name in enumerate(["=cmd()", "<b>&_$a^$"]):
        guesses(lesions(classes=classes), seed=seed, classes=classes).write(Path(f"{name}.csv"))
    compare(*sorted(Path().glob("*.csv")), "--malignant", classes[1])
    page = Path("comparison/comparison.html").read_text()
    assert "<script>" not in page and "<b>&_" not in page and "&lt;script&gt;" in page
    assert "'=cmd()" in set(read("results")["setting"]) and "'" + classes[1] in set(read("cohort")["value"])
    assert r"=1+\$\textbackslash{}oops\$\textbar{}\%" in Path("comparison/cohort.tex").read_text()


@given(st.text("ab1 _*`[]()<>|&;#\\~!$:/.-@", min_size=1, max_size=12).map(lambda text: " ".join(text.split()) or "a"))
def test_markdown_shows_any_text_as_it_is(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markup.markdown(Table(["a", "b"], [[text, "z"]]), 1))
    cells = [[(each.type, each.content) for each in token.children] for token in tokens if token.type == "inline"]
    assert cells[2:] == [[("text", text)], [("text", "z")]]


@pytest.mark.figures
@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from(["val", "test"]), st.sampled_from(CLASSES), st.integers(0, 2)), min_size=1, max_size=6
    )
)
def test_any_few_rows_can_be_compared(compare, cases):
    rows = pd.DataFrame(cases, columns=["split", "label", "group"]).rename_axis("image_id").reset_index()
    for seed, skill in enumerate([0, 900]):
        guesses(rows, skill, seed).table.assign(lesion_id=rows["group"], age=rows["group"] * 40).to_csv(
            f"{seed}.csv", index=False
        )
    compare("0.csv", "1.csv")
    assert read("results").set_index("setting")["accuracy"][1] == 1


GOOD = "image_id,label,p_a,p_b\n1,a,0.9,0.1\n2,b,0.2,0.8\n"


@pytest.mark.parametrize(
    ("text", "arguments", "said"),
    [
        ("", [], "no header"),
        (GOOD.partition("\n")[0], [], "holds no predictions"),
        (GOOD.replace("label", "other"), [], "no label column"),
        (GOOD + "3,c,0.5,0.5", [], "line 4: label is 'c'"),
        (GOOD + "2,b,0.5,0.5", [], "only once"),
        (GOOD + "3,b,,0.5", [], "from 0 to 1"),
        (GOOD + "3,b,0.7,0.7", [], "must be 1"),
        (GOOD.replace("p_b", "P_A"), [], "same class"),
        ("image_id,label,p_a,p_b,age\n1,a,1,0,45\n2,b,0,1,about 60", [], "line 3: age"),
        (GOOD, ["absent"], "does not exist"),
        (GOOD, ["."], "holds no run"),
        (GOOD, ["--baseline", "other"], "'model'"),
        (GOOD, ["--by", "clinic"], "--table"),
        (GOOD, ["--score", "malignant_auroc"], "--malignant"),
        (GOOD, ["--score", "best"], "balanced_accuracy"),
        (GOOD, ["--malignant", "c"], "Choose from: a, b"),
        (GOOD, ["--specificity", "95"], "0.95"),
        (GOOD, ["--out", "model.csv"], "is a file"),
    ],
)
def test_mistakes_are_named(skinlab, text, arguments, said):
    Path("model.csv").write_text(text)
    outcome = skinlab("compare", "model.csv", *arguments)
    assert outcome.code == 1 and said in outcome.err and not Path("comparison").exists()
