"""A model as one ONNX file, from preprocessed pixels to probabilities."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skinlab.errors import UserError
from skinlab.files import replacing
from skinlab.inference.model import TrainedModel

_TOLERANCE = 1e-3
_MOST_BYTES = 2**31 - 2**24  # the format's limit, less room for the graph
_CHECKED_BATCHES = 1, 3


class _Graph(nn.Module):
    def __init__(self, model: TrainedModel) -> None:
        super().__init__()
        self.networks, self.ensemble = model.networks, model.recipe.ensemble

    def forward(self, images: Tensor | None = None, metadata: Tensor | None = None) -> Tensor:
        """`Ensemble.__call__`, in operations that ONNX has. A network never reads an input that it is not given."""
        pixels = metadata if images is None else images.permute(0, 3, 1, 2).float()
        members = torch.stack([network(pixels, metadata).softmax(dim=1) for network in self.networks])
        weights = torch.tensor(self.ensemble.weights or [1.0] * len(self.networks))
        mean = (members * (weights / weights.sum())[:, None, None]).sum(dim=0)
        if self.ensemble.method != "vote":
            return mean
        votes = (members.argmax(dim=2, keepdim=True) == torch.arange(members.shape[2])).float().sum(dim=0)
        return (votes + mean) / (len(self.networks) + 1)


def write_onnx(model: TrainedModel, path: Path) -> float:
    """Keeps the file only if ONNX Runtime agrees with torch, and returns the largest difference."""
    if sum(value.nbytes for value in model.networks.state_dict().values()) > _MOST_BYTES:
        raise UserError("The model is larger than the 2 GB that one ONNX file holds. Export it with --bundle.")
    exported = _exported(model)
    onnx.helper.set_model_props(exported, _description(model))
    with replacing(path) as scratch:
        scratch.write_bytes(exported.SerializeToString())
        session = onnxruntime.InferenceSession(scratch, providers=["CPUExecutionProvider"])
        difference = float(np.max([_difference(model, session, size) for size in _CHECKED_BATCHES]))
        if not difference <= _TOLERANCE:
            raise UserError(
                f"ONNX Runtime and torch differ by {difference:.2g} in a probability, so {path} was not written. "
                "Upgrade torch, onnxscript and onnxruntime, or export the model with --bundle."
            )
    return difference


def _exported(model: TrainedModel) -> onnx.ModelProto:
    inputs = {name: torch.from_numpy(value) for name, value in _used(model, *_made_up(model, 2)).items()}
    batch = torch.export.Dim("batch")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Graph(model).eval().to(memory_format=torch.contiguous_format),
                kwargs=inputs,
                output_names=["probabilities"],
                dynamic_shapes={name: {0: batch} for name in inputs},
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().splitlines()[0][:200]
        raise UserError(f"torch cannot export this model to ONNX ({reason}). Export it with --bundle.") from None
    assert program is not None
    for node in program.model.graph.all_nodes():  # stack traces, which hold this machine's paths
        node.metadata_props.clear()
    program.model.graph.metadata_props.clear()
    return program.model_proto


def _description(model: TrainedModel) -> dict[str, str]:
    recipe = model.recipe
    return {
        "classes": json.dumps(recipe.classes),
        "images": (
            f"uint8 RGB, batch x {recipe.image_size} x {recipe.image_size} x 3, not normalised. Turn the image "
            f"upright, apply the recipe's steps ({', '.join(recipe.steps) or 'none'}), and resize it by pixel area, "
            f"without cropping, to a square of {recipe.cache_size} and then of {recipe.image_size} pixels."
        ),
        "metadata_features": json.dumps(recipe.metadata_features),
        "recipe": recipe.model_dump_json(),
        "notice": "Research software, not a medical device.",
    }


def _made_up(model: TrainedModel, count: int) -> tuple[NDArray, NDArray]:
    """Blocks of colour, because noise is so far from any photograph that it saturates the probabilities."""
    random, size = np.random.default_rng(count), model.recipe.image_size
    block = np.arange(size) * 4 // size
    colours = random.normal([170, 130, 115], 25, (count, 4, 4, 3)).clip(0, 255).astype(np.uint8)
    features = random.random((count, len(model.recipe.metadata_features))) < 0.2
    return np.ascontiguousarray(colours[:, block][:, :, block]), features.astype(np.float32)


def _used(model: TrainedModel, images: NDArray, metadata: NDArray) -> dict[str, NDArray]:
    return ({"images": images} if model.uses_images else {}) | ({"metadata": metadata} if metadata.size else {})


def _difference(model: TrainedModel, session: onnxruntime.InferenceSession, count: int) -> float:
    images, metadata = _made_up(model, count)
    (theirs,) = session.run(None, _used(model, images, metadata))
    return np.abs(theirs - model.probabilities(list(images), metadata)).max()
