"""From a folder of labelled images to a prediction. It needs no download, and writes to `runs`."""

from PIL import Image

import skinlab

# For your own images, put "data=local", "data.root=FOLDER" in place of the first line of settings.
run = skinlab.fit(
    "data=demo", "data.images=200", "backbone.pretrained=false", "image_size=32",
    "fusion=metadata_concat", "trainer.max_epochs=3",
)  # fmt: skip
print(f"Balanced accuracy on the test split: {run.metrics['test']['balanced_accuracy']:.2f}")

model = skinlab.load(run)
test = run.cohort.part("test")

# Many files, with a table that is joined by image id.
print(model.predict(test["path"], metadata=test[["image_id", "age", "sex", "site"]]).head())

# One image in memory, with whatever is known about it.
image = Image.open(test["path"].iloc[0])
print(model.predict(image, metadata={"age": 62, "sex": "female"}).iloc[0])
