"""A network with its loss, optimisers and running average: what one step changes."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from control.errors import InputError
from perception.training.devices import Devices
from perception.training.optimiser import make_optimisers, make_sgd
from perception.training.recipe import Recipe

WARM_UP_STEPS, WARM_UP_SHARE = 60, 0.01
# Weights are averaged over about this share of the run, or at the least this many steps.
AVERAGED_SHARE, AVERAGED_STEPS = 0.01, 20
LARGEST_GRADIENT = 20.0

Loss = Callable[[Any, Tensor, Tensor], Tensor]
"""Of a network's output, against a batch's boxes and labels."""


class Learner:
    """`images` is the number in a batch of whole images."""

    def __init__(
        self,
        network: nn.Module,
        loss: Loss,
        recipe: Recipe,
        steps: int,
        images: int,
        devices: Devices,
    ) -> None:
        self._loss, self._steps, self._devices = loss, steps, devices
        self._network = network.to(devices.own, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # Averaging also steadies the batch-norm statistics, which differ between mosaic sizes.
        decay = 1 - 1 / max(AVERAGED_STEPS, AVERAGED_SHARE * steps)
        self.averaged = AveragedModel(
            network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True
        ).eval()
        self._optimisers = (
            make_optimisers(network, recipe.learning_rate)
            if recipe.optimiser == "muon"
            else [make_sgd(network, recipe.learning_rate, images)]
        )
        self._schedules = [LambdaLR(each, self._rate_factor) for each in self._optimisers]
        self._synchronised = devices.synchronised(network)

    def learn(self, images: Tensor, boxes_px: Tensor, labels: Tensor, shares: Tensor) -> float:
        """Take a step on a batch, and return its loss. `shares` are CFAM's weights."""
        images, boxes_px, labels, shares = (
            part.to(self._devices.own) for part in (images, boxes_px, labels, shares)
        )
        predictions = self._synchronised(images.permute(0, 3, 1, 2) / 255, shares)
        loss = self._loss(predictions, boxes_px, labels)
        self._network.zero_grad()
        loss.backward()
        norm = nn.utils.clip_grad_norm_(self._network.parameters(), LARGEST_GRADIENT, foreach=True)
        if not norm.isfinite():
            raise InputError("training diverged; try a lower --learning-rate in another --out")
        for optimiser, schedule in zip(self._optimisers, self._schedules, strict=True):
            optimiser.step()
            schedule.step()
        self.averaged.update_parameters(self._network)
        return self._devices.mean(loss.detach())

    def states(self) -> list[dict[str, Any]]:
        """Enough to go on exactly."""
        return [part.state_dict() for part in self._parts()]

    def restore(self, states: Sequence[dict[str, Any]]) -> None:
        """The inverse of `states`."""
        for part, state in zip(self._parts(), states, strict=True):
            part.load_state_dict(state)

    def _parts(self) -> list[nn.Module | torch.optim.Optimizer | LambdaLR]:
        return [self._network, self.averaged, *self._optimisers, *self._schedules]

    def _rate_factor(self, step: int) -> float:
        warming = (step + 1) / max(min(WARM_UP_STEPS, self._steps / 5), WARM_UP_SHARE * self._steps)
        return min(warming, 1.0, 0.02 + (1 - step / self._steps) / 0.7)
