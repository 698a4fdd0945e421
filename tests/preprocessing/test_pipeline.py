import importlib
import io

import numpy as np
import pytest
from PIL import Image

from skinlab.errors import UserError
from skinlab.files import source_digest
from skinlab.own_code import own_code_digest
from skinlab.preprocessing import BorderCrop, HairRemoval, Preprocessing, ShadesOfGray, Step


def jpeg(width, height):
    file = io.BytesIO()
    Image.new("RGB", (width, height), (100, 100, 100)).save(file, "JPEG")
    return file.getvalue()


class Add(Step):
    amount: int

    def __call__(self, rgb):
        return rgb + np.uint8(self.amount)


class Halve(Step):
    def __call__(self, rgb):
        return rgb // 2


def test_steps_run_in_order_and_give_a_square():
    result = Preprocessing(steps={"add": Add(amount=20), "halve": Halve()}, size=16)(jpeg(60, 40))
    np.testing.assert_array_equal(result, np.full((16, 16, 3), 60, np.uint8), strict=True)


@pytest.mark.parametrize(
    ("steps", "decoded_width"),
    [
        ([], 300),
        ([HairRemoval()], 600),
        ([BorderCrop(), HairRemoval()], 1200),
        ([HairRemoval(long_side=None)], 2400),
    ],
)
def test_a_large_jpeg_is_decoded_no_larger_than_the_steps_need(steps, decoded_width):
    widths = []

    class Measure(Step):
        def __call__(self, rgb):
            widths.append(rgb.shape[1])
            return rgb

    Preprocessing(steps={str(n): step for n, step in enumerate([Measure(), *steps])}, size=64)(jpeg(2400, 600))
    assert widths == [decoded_width]


def test_every_setting_and_the_order_change_the_key():
    def keys():
        hair, colour = HairRemoval(), ShadesOfGray()
        variants = [
            {},
            {"a": hair},
            {"a": HairRemoval(threshold=41)},
            {"a": hair, "b": colour},
            {"b": colour, "a": hair},
        ]
        return [Preprocessing(steps=steps, size=size).key for steps in variants for size in (32, 33)]

    assert len(set(keys())) == 10
    assert keys() == keys()


def test_a_step_written_in_a_notebook_is_keyed_by_its_code():
    def step(body):
        cell = {"Step": Step, "__name__": "a_notebook"}
        exec(f"class Mine(Step):\n    def __call__(self, rgb): return {body}", cell)
        return Preprocessing(steps={"mine": cell["Mine"]()})

    assert step("rgb // 2").key == step("rgb // 2").key != step("rgb // 3").key


def test_an_edit_to_a_module_that_a_users_step_imports_changes_the_key(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "dimming_step.py").write_text(
        "from dimming_factor import FACTOR\nfrom skinlab.preprocessing import Step\n"
        "class Dim(Step):\n    def __call__(self, rgb): return rgb // FACTOR\n"
    )
    keys = set()
    for factor in 2, 3, 2:
        (tmp_path / "dimming_factor.py").write_text(f"FACTOR = {factor}\n")
        source_digest.cache_clear(), own_code_digest.cache_clear()  # as in a new process
        keys.add(Preprocessing(steps={"dim": importlib.import_module("dimming_step").Dim()}).key)
    assert len(keys) == 2


def test_a_step_that_returns_no_image_is_named():
    class Scale(Step):
        def __call__(self, rgb):
            return rgb / 255

    with pytest.raises(UserError, match=r"'scale' must return an image.*float64"):
        Preprocessing(steps={"scale": Scale()})(jpeg(20, 20))
