import base64
import re
from html import unescape
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from tests.helpers import only_run, tiny, train_tiny, write_data_set

MARKUP = ["<script>alert(1)</script>", r"$\oops$ & {{7*7}} <i>"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, source = set(), [], path.read_text(encoding="utf-8")
        self.feed(source)
        self.text = " ".join(unescape(re.sub("<[^>]*>", " ", source)).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]


def test_the_report_shows_the_scores_and_needs_no_other_file(tmp_path):
    run = train_tiny(tmp_path)
    page, source = Page(run.report_file), run.report_file.read_text(encoding="utf-8")
    shown = re.search(r"Balanced accuracy (\S+) (\S+) to (\S+)", page.text).groups()
    assert shown[0] == f"{run.metrics['test']['balanced_accuracy']:.3f}" and shown[1] <= shown[0] <= shown[2]
    for heading in "Operating points", "temperature scaled", "Per lesion", "By sex", "By age", "By site", "too few":
        assert heading in page.text
    assert all(link.startswith("data:image/") or f'id="{link[1:]}"' in source for link in page.links)
    assert not page.tags & {"script", "link", "iframe"} and "url(" not in source


def test_users_text_stays_text_and_a_split_without_validation_fits_nothing(skinlab, tmp_path):
    write_data_set(tmp_path / "set", label=MARKUP * 12)
    assert skinlab("train", *tiny("data=local", "data.root=set", "split=by_image")).code == 0
    page = Page(only_run(tmp_path / "runs").report_file)
    figures = [base64.b64decode(link.partition(",")[2]) for link in page.links if link.startswith("data:image/svg")]
    drawn = {text for figure in figures for text in ElementTree.fromstring(figure).itertext()}
    assert not page.tags & {"script", "i"}
    assert all(label in page.text and label in drawn for label in MARKUP)
    assert "Aim on validation" not in page.text and "temperature scaled" not in page.text and "ECE" in page.text


@pytest.mark.slow
def test_a_run_without_a_test_split_reports_on_validation(tmp_path):
    text = Page(train_tiny(tmp_path, "split.test=0").report_file).text
    assert "validation images" in text and "temperature scaled" not in text
