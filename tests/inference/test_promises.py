"""What later releases must keep working."""

import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.filterwarnings("ignore:Python 3.14 will")
@pytest.mark.parametrize("folder", ["run", "bundle"])
def test_format_1_still_opens(skinlab, folder):
    """Never make the archive anew in order to pass this: users have folders like these."""
    shutil.unpack_archive(ROOT / "tests/fixtures/format_1.tar.xz")
    assert skinlab("predict", folder, "images", "--metadata", "images/labels.csv", "--out", "out.csv").code == 0
    saved = pd.read_csv("run/predictions.csv", index_col="image_id").drop(columns=["split", "label"])
    assert saved["p_nevus"].std() > 0.001
    pd.testing.assert_frame_equal(
        pd.read_csv("out.csv", index_col="image_id").loc[saved.index], saved, atol=2e-5, rtol=0
    )
    if folder == "run":
        assert skinlab("evaluate", folder, "data=local", "data.root=images").code == 0


@pytest.mark.slow
def test_the_script_in_the_docs_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "docs/from_data_to_prediction.py"))
    assert "p_melanoma" in capsys.readouterr().out
