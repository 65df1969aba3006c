"""Small pictures to test with."""

import json

import numpy as np
from PIL import Image

COLOURS = {"blue": (40, 60, 200), "green": (40, 190, 70), "red": (210, 50, 40)}


def photo(seed, size=(40, 30), colour=(128, 128, 128)):
    """Smooth blotches around a colour, which JPEG keeps well."""
    blotches = np.random.default_rng(seed).integers(-40, 40, (6, 8, 3)) + colour
    return Image.fromarray(blotches.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)


def class_folders(root, per_class=12, seed=0):
    """Three class folders of PNGs."""
    for name, colour in COLOURS.items():
        (root / name).mkdir(parents=True)
        for number in range(per_class):
            photo([seed, number, *colour], colour=colour).save(root / name / f"{number}.png")
    return root


def tiny_backbone(folder, seed=0):
    """An untrained ViT classifier. Like google/vit-base-patch16-224, it has no pooling layer."""
    import torch
    from transformers import ViTConfig, ViTForImageClassification

    torch.manual_seed(seed)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "image_size": 16, "patch_size": 8}
    config = ViTConfig(num_hidden_layers=1, num_attention_heads=1, initializer_range=0.5, **sizes)
    ViTForImageClassification(config).save_pretrained(folder)
    preprocessing = {"size": 16, "image_mean": [0.4, 0.5, 0.6], "image_std": [0.3, 0.2, 0.1]}
    preprocessing["image_processor_type"] = "ViTImageProcessor"
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    return folder
