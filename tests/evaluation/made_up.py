"""Predictions of a model whose skill is known, without training one."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from skinlab.evaluation import Predictions

CLASSES = ["basal_cell_carcinoma", "melanoma", "nevus"]


def lesions(count=60, images_each=2, classes=CLASSES, seed=0, split="test"):
    """Cohort rows."""
    generator = np.random.default_rng(seed)
    group = np.arange(count).repeat(images_each)
    return pd.DataFrame(
        {
            "image_id": [f"{split}_{index:05}" for index in range(len(group))],
            "group": [f"{split}_lesion_{index}" for index in group],
            "split": split,
            "label": generator.choice(classes, count)[group],
            "age": generator.uniform(10, 90, count).round()[group],
            "sex": generator.choice(["female", "male", ""], count)[group],
            "site": "",
        }
    )


def guesses(rows, skill=1.0, seed=0, classes=CLASSES, decimals=12):
    """A lesion's images share most of their noise. Few `decimals` give ties."""
    generator = np.random.default_rng(seed)
    group = pd.factorize(rows["group"])[0]
    noise = generator.normal(size=(group.max() + 1, len(classes)))[group]
    noise += 0.2 * generator.normal(size=noise.shape)
    logits = skill * (rows["label"].to_numpy()[:, None] == np.array(classes)) + noise
    return Predictions.of(rows, classes, softmax(logits.round(decimals), axis=1))
