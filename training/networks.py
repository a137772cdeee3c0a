"""What the networks' scripts share: layers, the training loop and export."""

import argparse
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from facenis.core.arrays import Floats
from facenis.models.onnx_to_litert import to_litert
from training.heads import HeadModel
from training.photos import add_sources, label_photos
from training.scenes import Studio

Example = tuple[Floats, Floats]
"""A chip, grey or with its channels first, and what the network should say of it."""


def prepare(description: str | None, *, steps: int, seed: int) -> tuple[Studio, int]:
    """Read the command line, seed everything, and label the photos."""
    parser = add_sources(argparse.ArgumentParser(description=description))
    parser.add_argument("--steps", type=int, default=steps)
    arguments = parser.parse_args()
    torch.manual_seed(seed)
    # One thread, so that the order of sums does not depend on the machine's cores.
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    photos = label_photos(arguments.people, arguments.yunet)
    return Studio(HeadModel(arguments.head_model), photos, seed), arguments.steps


def convolutions(*layers: tuple[int, int]) -> list[nn.Module]:
    """3×3 convolutions on a grey image, each given as (channels, stride)."""
    modules: list[nn.Module] = []
    before = 1
    for channels, stride in layers:
        convolution = nn.Conv2d(before, channels, 3, stride, 1, bias=False)
        modules += [convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]
        before = channels
    return modules


def train(
    network: nn.Module,
    example: Callable[[], Example],
    loss_of: Callable[[Tensor, Tensor], Tensor],
    *,
    steps: int,
    batch: int,
) -> None:
    network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 4e-3, total_steps=steps, pct_start=0.05, final_div_factor=100
    )
    losses = []
    for step in range(1, steps + 1):
        examples = [example() for _ in range(batch)]
        chips, truth = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
        chips = chips.reshape(batch, -1, *chips.shape[-2:])
        with torch.autocast("cpu", torch.bfloat16):
            output = network(chips.contiguous(memory_format=torch.channels_last))
        loss = loss_of(output.float(), truth.float())
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 500 == 0:
            print(f"step {step} of {steps}: loss {np.mean(losses[-500:]):.4f}", flush=True)


def export(
    network: nn.Module, path: Path, *, shape: tuple[int, int, int], free_axes: dict[int, str]
) -> None:
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, *shape),),
        path,
        input_names=["image"],
        output_names=["output"],
        dynamic_axes={"image": free_axes},
        dynamo=False,
    )
    path.with_suffix(".tflite").write_bytes(to_litert(path.read_bytes()))
