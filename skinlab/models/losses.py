"""Losses: `(logits, targets) -> mean over the batch`.

A constructor that names `class_counts` is given how many images of each class an epoch draws, and one
that names `malignant` is given a flag for each class. A loss that makes some classes seem more common than they
are drawn has an `emphasis`, with the factor for each class.
"""

from collections.abc import Sequence

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional

from skinlab.errors import UserError
from skinlab.settings import Share, checked


class CrossEntropy(nn.Module):
    @checked
    def __init__(self, label_smoothing: Share = 0.0) -> None:
        super().__init__()
        self.label_smoothing = label_smoothing

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(logits, targets, label_smoothing=self.label_smoothing)


class WeightedCrossEntropy(nn.Module):
    """Paper 1's Eq. 5 and 6. It divides by the batch size, where PyTorch's divides by the summed weights."""

    weights: Tensor

    def __init__(self, class_counts: Sequence[float]) -> None:
        super().__init__()
        counts = torch.tensor(class_counts, dtype=torch.float32)
        weights = counts.sum() / (counts.count_nonzero() * counts)
        self.register_buffer("weights", weights.where(counts > 0, 0))
        self.emphasis = self.weights.tolist()

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(logits, targets, self.weights, reduction="none").mean()


class Focal(nn.Module):
    @checked
    def __init__(self, gamma: NonNegativeFloat = 2.0, alpha: PositiveFloat = 1.0) -> None:
        super().__init__()
        self.gamma, self.alpha = gamma, alpha

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        return self.focused(functional.cross_entropy(logits, targets, reduction="none")).mean()

    def focused(self, cross_entropy: Tensor) -> Tensor:
        # Kept above 0, where a power below 1 has no finite gradient.
        doubt = (-torch.expm1(-cross_entropy)).clamp_min(1e-12)
        return self.alpha * doubt**self.gamma * cross_entropy


class MalignantFocal(Focal):
    """Paper 4's Eq. 2: only malignant images are weighted and modulated. Benign ones get cross-entropy."""

    malignant: Tensor

    def __init__(self, malignant: Sequence[bool], gamma: float = 2.0, alpha: float = 3.0) -> None:
        super().__init__(gamma=gamma, alpha=alpha)
        if not any(malignant):
            raise UserError("This loss needs a malignant class. List yours with 'data.malignant=[LABEL,...]'.")
        self.register_buffer("malignant", torch.tensor(malignant))
        self.emphasis = [alpha if flag else 1 for flag in malignant]  # roughly: the modulation takes some back

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        plain = functional.cross_entropy(logits, targets, reduction="none")
        return self.focused(plain).where(self.malignant[targets], plain).mean()


class LogitAdjusted(nn.Module):
    """Adds the log prior during training, so that the plain logits treat all classes as equally common."""

    offsets: Tensor

    @checked
    def __init__(self, class_counts: Sequence[float], tau: NonNegativeFloat = 1.0) -> None:
        super().__init__()
        counts = torch.tensor(class_counts, dtype=torch.float32)
        # A class without training images gets no offset, or nothing would push its logit down.
        self.register_buffer("offsets", (tau * (counts / counts.sum()).log()).where(counts > 0, 0))
        self.emphasis = (-self.offsets).exp().tolist()

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(logits + self.offsets, targets)
