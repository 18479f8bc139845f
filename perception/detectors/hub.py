"""A Hugging Face detection model, in torch. It is downloaded once, and only when named."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from control.arrays import Floats
from control.errors import InputError
from perception.detectors.transformer import FORMAT_VERSION, STRIDE_PX, InputSize

# These have a last class for "no object". The rest score each class by itself.
SOFTMAX_TYPES = ("detr", "table-transformer", "yolos")


class HubNetwork(nn.Module):
    """Takes RGB in [0, 1], and gives centred boxes as fractions of the image, and scores."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.model, processor = _download(name)
        names = self.model.config.id2label
        self.labels = [str(names[number]) for number in range(len(names))]
        sizes = {key: side for key, side in dict(processor.size).items() if side}
        sizes = {key.removeprefix("max_"): side for key, side in sizes.items()}
        self.size = InputSize.parse(sizes, f"the image size of {name}")
        moments = (processor.image_mean, processor.image_std) if processor.do_normalize else (0, 1)
        for buffer, moment in zip(("mean", "deviation"), moments, strict=True):
            self.register_buffer(buffer, torch.tensor(moment).float().reshape(-1, 1, 1))
        self.eval()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(pixel_values=(images - self.mean) / self.deviation)
        if self.model.config.model_type in SOFTMAX_TYPES:
            return output.pred_boxes, output.logits.softmax(dim=-1)[..., :-1]
        return output.pred_boxes, output.logits.sigmoid()

    @torch.inference_mode()
    def run(self, images: Floats) -> Sequence[Floats]:
        """`forward` on arrays, on whichever device holds the network."""
        outputs = self(torch.from_numpy(images).to(self.mean.device))
        return [output.cpu().numpy() for output in outputs]

    def export(self, path: Path) -> None:
        """Write an ONNX file that runs without torch or a connection."""
        from control.files.onnx_export import export_program, save_program

        # D-FINE's checks of its own shapes have no ONNX form.
        os.environ["TRANSFORMERS_DISABLE_TORCH_CHECK"] = "1"
        free = {axis: STRIDE_PX * torch.export.Dim(f"side_{axis}", min=2) for axis in (2, 3)}
        program = export_program(
            self,
            (torch.zeros(1, 3, self.size.height or 256, self.size.width or 352),),
            output_names=["boxes", "scores"],
            dynamic_shapes=None if self.size.height else {"images": free},
        )
        metadata = {"labels": json.dumps(self.labels), "input_size": self.size.model_dump_json()}
        save_program(program.model_proto, path, FORMAT_VERSION, metadata)


def _download(name: str) -> tuple[Any, Any]:
    # Read when the library loads. It should fetch the model's files and send nothing else.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    import transformers
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    transformers.logging.set_verbosity_error()
    try:
        # Neither a repository's code nor a pickle is ever run.
        model, loading = transformers.AutoModelForObjectDetection.from_pretrained(
            name,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
        )
        processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    except ImportError as error:
        raise InputError(f'{name} needs more; run: pip install ".[hf]" ({_gist(error)})') from None
    except Exception as error:  # The hub, the formats and the models each have their own errors.
        raise InputError(f"cannot load {name} as a detection model: {_gist(error)}") from None
    if loading["missing_keys"]:
        raise InputError(
            f"{name} lacks weights that a detector needs: {min(loading['missing_keys'])}"
        )
    return model, processor


def _gist(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
