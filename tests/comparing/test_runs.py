"""`skinlab compare` on run folders."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn import metrics as sk
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from skinlab.evaluation import Predictions
from skinlab.evaluation.bootstrap import Bootstrap
from skinlab.workflows.jobs import compose_jobs
from tests.comparing.made_up_runs import NUMBER, ROWS, balanced_accuracy, read, split_rows, write_run
from tests.evaluation.made_up import CLASSES
from tests.helpers import tiny
from tests.options import CONF


@pytest.mark.figures
def test_a_sweep_gives_a_row_per_setting_ranked_on_validation(compare):
    runs = {
        "ce": [write_run("ce", seed, 3, val_skill=0.5, output_dir=f"anywhere/{seed}") for seed in (0, 1)],
        "focal": [write_run("focal", seed, 1, val_skill=3) for seed in (0, 1)],
    }
    shutil.copytree(runs["ce"][0].folder, "runs/a-copy")
    shutil.copytree(write_run("member").folder, runs["ce"][0].folder / "members/0")
    next(Path("runs").glob("member*/metrics.json")).unlink()
    assert "1 unfinished run(s)" in compare("runs", "--baseline", "loss=ce")

    results = read("results").set_index("loss")
    assert list(results.columns[:3]) == ["setting", "rank", "runs"]
    assert results["rank"].to_dict() == {"focal": 1, "ce": 2} and list(results["runs"]) == [2, 2]
    for loss, seeds in runs.items():
        scores = [balanced_accuracy(run) for run in seeds]
        found = results.loc[loss, ["balanced_accuracy", "balanced_accuracy_sd", "val_balanced_accuracy"]]
        validation = np.mean([balanced_accuracy(run, split="val") for run in seeds])
        assert list(found) == pytest.approx([np.mean(scores), np.std(scores, ddof=1), validation])
    tests = {loss: [run.predictions.part("test") for run in seeds] for loss, seeds in runs.items()}
    sampler = Bootstrap(runs["ce"][0].cohort.part("test"))
    gap = sampler.scores(tests["focal"], ["mcc"])["mcc"] - sampler.scores(tests["ce"], ["mcc"])["mcc"]
    found = read("differences").set_index("score").loc["mcc", ["difference", "difference_low", "difference_high"]]
    assert list(found) == pytest.approx([gap.value, gap.low, gap.high]) and gap.high < 0

    assert read("cohort").set_index("value").loc["images"].tolist() == ["all", 100, 100, 100, 300]
    assert set(read("subgroups")["column"]) == {"age", "sex"} and len(read("operating_points")) == 8
    assert f"{results.loc['ce', 'balanced_accuracy']:.3f} $\\pm$" in Path("comparison/results.tex").read_text()
    for name in "scores", "differences", "roc", "reliability":
        assert b"<image" not in Path(f"comparison/figures/{name}.svg").read_bytes()
        assert Path(f"comparison/figures/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_paired_tests_are_those_of_statsmodels(compare):
    base, *others = (write_run(loss, skill=skill) for loss, skill in {"ce": 1, "focal": 2, "other": 1.2}.items())
    compare("runs", "--baseline", base.folder)

    def is_right(run):
        return run.predictions.part("test").table.eval("label == predicted")

    counts = [pd.crosstab(is_right(run), is_right(base)) for run in others]
    found = read("mcnemar").query("unit == 'image'").sort_values("setting")
    exact = [mcnemar(each).pvalue for each in counts]
    assert list(found["p_exact_holm"]) == pytest.approx(multipletests(exact, method="holm")[1])
    assert list(found["chi_square"]) == pytest.approx([mcnemar(each, False, False).statistic for each in counts])
    areas = [
        sk.roc_auc_score(t["label"] == "melanoma", t["p_melanoma"])
        for t in (r.predictions.part("test").table for r in (others[0], base))
    ]
    found = read("delong").set_index(["setting", "unit", "target"]).loc["loss=focal", "image", "melanoma"]
    assert found["auroc_difference"] == pytest.approx(areas[0] - areas[1])


def test_folds_are_pooled_out_of_fold_and_their_file_can_be_compared(compare, skinlab):
    seeds = [[write_run(seed=seed, fold=fold) for fold in range(3)] for seed in range(2)]
    assert "300 out-of-fold images" in compare("runs")
    (row,) = read("results").itertuples()
    assert (row.runs, row.seeds, row.folds) == (6, 2, 3)
    assert row.balanced_accuracy == pytest.approx(np.mean([balanced_accuracy(*folds) for folds in seeds]))
    (file,) = Path("comparison/out_of_fold").glob("*seed1.csv")
    pooled = pd.read_csv(file)
    assert list(pooled["image_id"]) == list(ROWS["image_id"]) and list(pooled["fold"]) == list(NUMBER % 3)
    assert "being compared" in skinlab("compare", file).err
    compare(file, "--out", "again")
    assert pd.read_csv("again/results.csv")["balanced_accuracy"][0] == pytest.approx(balanced_accuracy(*seeds[1]))

    (seeds[1][2].folder / "metrics.json").unlink()
    said = compare("runs")
    assert "Only 2 of 3 folds" in said and "200 against 300" in said
    assert list(read("results")["folds"]) == [3, 2]


def test_folds_that_share_a_test_split_are_repeats(compare):
    rows = [
        ROWS.assign(split=np.take(parts, NUMBER % 3)) for parts in (["test", "val", "train"], ["test", "train", "val"])
    ]
    runs = [write_run(fold=fold, rows=rows[fold]) for fold in range(2)]
    compare("runs")
    assert list(read("results")["balanced_accuracy"]) == pytest.approx([np.mean([balanced_accuracy(r) for r in runs])])
    assert not Path("comparison/out_of_fold").exists()


def relabelled(split):
    rows = split_rows()
    return rows.assign(label=rows["label"].mask(rows["split"] == split, "nevus"))


@pytest.mark.parametrize(
    ("other", "said", "paired"),
    [
        ({"code": "b"}, "training code differs", True),
        ({"rows": relabelled("train")}, "labels or metadata differ", True),
        ({"rows": split_rows(parts=["test", "train", "val"])}, "another split", True),
        ({"rows": relabelled("test")}, "have different labels", False),
        ({"rows": split_rows(1), "split": {"seed": 1}}, "100 against 100, with 0 shared", False),
        ({"classes": [*CLASSES, "other"]}, "only one has other", False),
    ],
)
def test_unlike_runs_are_not_pooled(compare, other, said, paired):
    write_run(seed=0)
    write_run(seed=1, **other)
    assert said in compare("runs")
    assert list(read("results")["runs"]) == [1, 1] and read("results")["setting"].is_unique == paired
    assert Path("comparison/differences.csv").exists() == paired


def test_only_the_options_that_differ_are_shown(compare):
    write_run("ce", optimizer={"lr": 0.1})
    for gamma in 1, 2:
        write_run("focal", image_size=64 * gamma, metadata={"fitted_mean": gamma})
    compare("runs")
    assert list(read("results").columns[2:5]) == ["image_size", "loss", "runs"]


def test_a_row_is_named_within_its_table_and_the_largest_table_comes_first(compare):
    for loss in "ce", "focal":
        write_run(loss, image_size=64)
    write_run("other", image_size=32, rows=split_rows(parts=["test", "test", "val"]))
    assert "Test set 1: 200 test images" in compare("runs")
    names = read("results").groupby("test_set")["setting"].agg(set)
    assert names.tolist() == [{"resnet18-image_only-other"}, {"loss=ce", "loss=focal"}]


def test_every_plain_key_that_can_change_a_result_keeps_runs_apart(compare):
    defaults = yaml.safe_load((CONF / "train.yaml").read_text())
    keys = defaults.keys() - {"defaults", "hydra", "seed", "workers", "output_dir"}
    usual = {key: defaults[key] for key in keys} | {"trainer": "usual"}
    write_run(**usual)
    for seed, key in enumerate(sorted(keys), 1):
        write_run(seed=seed, **usual | {key: "other"})
    compare("runs")
    assert keys <= set(read("results")) and (read("results")["runs"] == 1).all()


def test_a_table_fills_what_a_run_left_empty_whatever_its_ids_end_in(compare):
    write_run(rows=split_rows().assign(sex="", age=np.nan))
    ROWS[["sex", "age"]].assign(image=ROWS["image_id"] + ".JPG").to_csv("facts.csv", index=False)
    compare("runs", "--table", "facts.csv")
    assert set(read("subgroups")["column"]) == {"age", "sex"}


def test_a_model_without_images_shows_no_backbone(compare):
    write_run(overrides=["backbone.name=vit"])
    write_run("focal", fusion={"_target_": "skinlab.models.MetadataOnly"})
    write_run("other")
    compare("runs")
    shown = read("results").set_index("loss")["backbone"].dropna()
    assert shown.to_dict() == {"ce": "vit", "other": "resnet18"}


def test_patients_from_a_table_become_the_groups_and_show_a_leak(compare):
    write_run()
    assert "leaks" not in compare("runs")
    ROWS[["image_id"]].assign(patient_id=NUMBER // 6).to_csv("patients.csv", index=False)
    assert "leaks: 100%" in compare("runs", "--table", "patients.csv")
    assert "resampling 25 groups" in Path("comparison/comparison.html").read_text()


def test_without_validation_nothing_is_ranked_or_fitted_and_stale_tables_go(compare):
    compare(write_run("other").folder)
    runs = [
        write_run(loss, skill=skill, rows=split_rows(parts=["test", "train", "train"]))
        for loss, skill in [("focal", 1), ("ce", 3)]
    ]
    assert "not ranked" in compare(*(run.folder for run in runs))
    assert read("results")["rank"].isna().all() and list(read("results")["loss"]) == ["focal", "ce"]
    assert not Path("comparison/operating_points.csv").exists()


def test_too_few_lesions_bring_the_kfold_command(compare):
    write_run()
    said = compare("runs")
    assert "too few for a claim" in said
    command = shlex.split(said.partition("every lesion: ")[2].splitlines()[0])
    assert command == [
        "skinlab",
        "train",
        "-m",
        "data.root='my images'",
        "loss=ce",
        "split=kfold",
        "split.fold=0,1,2,3,4",
    ]


def test_the_kfold_command_finds_the_users_own_configs(compare):
    Path("my configs/loss").mkdir(parents=True)
    Path("my configs/loss/sharp.yaml").write_text("gamma: 4")
    write_run(overrides=["loss=sharp"], config_dir="my configs")
    command = shlex.split(compare("runs").partition("every lesion: ")[2].splitlines()[0])
    assert command[3] == "--config-dir"
    assert compose_jobs(command[5:], True, Path(command[4]))[0].config["loss"] == {"gamma": 4}


def test_an_evaluation_brings_no_advice_to_train_again(compare):
    write_run(evaluated="elsewhere", classes=[*CLASSES, "other"])
    said = compare("runs")
    assert "leave them out: other." in said and "Evaluate on more images" in said
    assert "other (0)" not in said and "kfold" not in said


def test_no_file_of_the_user_is_replaced_and_a_cut_file_is_noticed(skinlab):
    run = write_run()
    before = (run.folder / "cohort.csv").read_bytes()
    assert "would be lost" in skinlab("compare", "runs", "--out", run.folder).err
    assert (run.folder / "cohort.csv").read_bytes() == before
    run.write_predictions(Predictions(run.predictions.table[5:]))
    assert "damaged" in skinlab("compare", "runs").err


@pytest.mark.slow
def test_a_real_sweep_is_compared_without_torch(skinlab):
    folds = ["split=kfold", "split.folds=2", "split.fold=0,1", "fusion=image_only,metadata_concat"]
    assert skinlab("train", "-m", *tiny(*folds)).code == 0
    assert (
        skinlab(
            "train", *tiny("fusion=ensemble", "fusion.members=[test_resnet,test_efficientnet]", "output_dir=more")
        ).code
        == 0
    )
    (ensemble,) = (path.parent.parent for path in Path("more").glob("*/members/0-*"))
    program = "import sys, atexit, skinlab.cli as c; atexit.register(lambda: print('torch' in sys.modules)); c.main()"
    done = subprocess.run([sys.executable, "-c", program, "compare", "runs", ensemble], capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout.split()[-1]) == (0, "", "False")
    assert read("results")["runs"].tolist() == [2, 2, 1] and len(list(Path("comparison/out_of_fold").iterdir())) == 2
    expected = json.loads((ensemble / "metrics.json").read_text())["test"]["auroc_macro"]
    assert read("results")["auroc_macro"][2] == pytest.approx(expected)
    advised = shlex.split(done.stdout.partition("every lesion: skinlab train -m")[2].splitlines()[0])
    assert [job.config["split"]["fold"] for job in compose_jobs(advised, sweep=True)] == [0, 1, 2, 3, 4]
