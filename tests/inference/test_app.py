"""The real command in a real browser. Every request goes to the app that the test itself starts."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

import skinlab as package
from tests.inference.test_loading import edit

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")]
MARKUP = "<img src=x onerror=alert(1)> ${7*7} {{x}}"


@contextmanager
def serving(folder, scratch):
    """Yields the address. The environment asks for all that the app must not do."""
    scratch.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-u", "-c", "from skinlab.cli import main; main()", "app", folder, "--port", str(port)]
    environment = os.environ | {"TMPDIR": str(scratch), "GRADIO_ALLOWED_PATHS": str(folder)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
        finally:
            process.terminate()
    assert not list(scratch.glob("skinlab-app-*"))


@contextmanager
def browsing(address):
    """At a phone's width. A request for anything but the app is stopped, and fails the test."""
    elsewhere = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 375, "height": 800})
        page.route(
            lambda url: not url.startswith(address), lambda route: (elsewhere.append(route.request.url), route.abort())
        )
        expect.set_options(timeout=90_000)
        page.goto(address, timeout=90_000)
        expect(page.get_by_text("not a medical device")).to_be_visible()
        yield page
    assert not elsewhere


def test_the_page_answers_and_keeps_nothing(with_metadata, copied, tmp_path):
    run, image = copied(with_metadata), with_metadata.cohort.table["path"][0]
    edit(run, lambda config: config["classes"].__setitem__(0, MARKUP))
    expected = package.load(run).predict(image, {"age": 120, "sex": "male"})["p_nevus"][0]
    (tmp_path / "text.jpg").write_text("no image")
    with serving(run, tmp_path / "scratch") as address, browsing(address) as page:
        result, upload = page.locator("#result"), page.locator("input[type=file]")
        upload.set_input_files(image)
        expect(result).to_contain_text(MARKUP)
        page.get_by_label("age", exact=True).fill("120")
        page.get_by_label("sex").click()
        page.get_by_role("option", name="male", exact=True).click()
        expect(result.locator("tr", has_text="nevus")).to_contain_text(f"{expected:.1%}")
        assert result.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)") == [32, 448]
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.get_by_label("age", exact=True).fill("old")
        expect(result).to_contain_text("An age is one number")
        upload.set_input_files(tmp_path / "text.jpg")
        expect(result).to_contain_text("cannot be read")
        assert not [
            path for path in tmp_path.glob("scratch/skinlab-app-*/**/*") if path.is_file() and path.stat().st_size
        ]

        session = requests.Session()
        session.trust_env = False
        assert session.get(f"{address}config").json()["analytics_enabled"] is False
        assert session.get(f"{address}gradio_api/file={run / 'cohort.csv'}").status_code == 403
        assert session.get(address, headers={"Host": "another.invalid"}).status_code == 400
        assert session.post(f"{address}gradio_api/upload", files={"files": bytes(31 * 2**20)}).status_code == 413


def test_the_page_takes_each_fusion(each_run, tmp_path):
    from skinlab.inference.app import _page

    (model,) = package.load(each_run).models
    row = each_run.cohort.part("test").dropna().query("site != ''").iloc[0]
    receive, answer = (event.fn for event in list(_page(model, tmp_path / "uploads").fns.values())[:2])
    html = answer(receive(row["path"])[1], *row[model.fields])
    assert Path(row["path"]).exists()  # only uploads are deleted
    assert html.count("<img") == 2 * model.uses_images
    assert f"{each_run.predictions.table.set_index('image_id')['p_nevus'][row['image_id']]:.1%}" in html
