"""SigLIP or DINOv2 features by transformers. As a script: ENCODER FOLDER OUT.npy."""

import sys
from pathlib import Path

import numpy as np
import PIL.Image
import torch
from transformers import AutoImageProcessor, AutoModel


def load_transformers(encoder, dtype, batch_size, workers=0):
    """With workers, a DataLoader's processes decode and resize while the network runs."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    processor = AutoImageProcessor.from_pretrained(encoder)
    model = AutoModel.from_pretrained(encoder, dtype=dtype).to(device)

    def pixels_of(paths):
        return processor(list(map(PIL.Image.open, paths)), return_tensors="pt").pixel_values.to(
            dtype
        )

    def features_of(pixels):
        if model.config.model_type == "siglip":
            return model.vision_model(pixels).pooler_output.float()
        tokens = model(pixels).last_hidden_state.float()
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)

    @torch.inference_mode()
    def embed(paths):
        blocks = []
        for pixels in torch.utils.data.DataLoader(
            paths,
            batch_size,
            collate_fn=pixels_of,
            num_workers=workers,
            pin_memory=device == "cuda",
        ):
            blocks.append(features_of(pixels.to(device, non_blocking=True)))
        return torch.cat(blocks).cpu().numpy()

    return embed


if __name__ == "__main__":
    name, folder, out = sys.argv[1:]
    np.save(out, load_transformers(name, torch.float32, 8)(sorted(Path(folder).glob("*.jpg"))))
