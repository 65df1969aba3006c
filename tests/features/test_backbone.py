import json

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers

from ogive.errors import InputError
from ogive.features.backbone import Backbone
from ogive.features.embedding import embed
from tests.pictures import photo, tiny_backbone

PIXELS = np.stack([photo(seed, (16, 16)) for seed in range(3)])


def test_embeddings_are_the_class_token_after_the_models_own_preprocessing(tmp_path):
    folder = tiny_backbone(tmp_path)
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    network = transformers.AutoModel.from_pretrained(folder)
    expected = network(**processor(list(PIXELS), return_tensors="pt")).last_hidden_state[:, 0]
    n_threads = torch.get_num_threads()
    embeddings = embed(Backbone.find(str(folder)), PIXELS)
    assert embeddings == pytest.approx(expected.detach().numpy(), abs=1e-5)
    assert torch.get_num_threads() == n_threads


def test_a_convolutional_backbone_gives_its_pooled_output(tmp_path):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8, 12], depths=[1, 1])
    transformers.ResNetForImageClassification(config).save_pretrained(tiny_backbone(tmp_path))
    backbone = Backbone.find(str(tmp_path))
    embeddings = embed(backbone, PIXELS)
    assert embeddings.shape == (3, 12)
    assert np.array_equal(embed(backbone, PIXELS[1:2]), embeddings[1:2])


@pytest.mark.parametrize(
    ("name", "mean"),
    [
        ("facebook/dinov2-small", 0.485),
        ("microsoft/resnet-50", 0.485),
        ("google/vit-base-patch16-224", 0.5),
    ],
)
def test_a_published_backbone_is_pinned_with_its_own_preprocessing(name, mean):
    backbone = Backbone.find(name)
    assert (backbone.size, backbone.mean[0], len(backbone.revision)) == (224, mean, 40)


def test_a_folder_that_has_changed_is_refused(tmp_path):
    backbone = Backbone.find(str(tiny_backbone(tmp_path)))
    tiny_backbone(tmp_path, seed=1)
    with pytest.raises(InputError, match="has changed"):
        embed(backbone, PIXELS)


def test_pickled_weights_are_refused(tmp_path):
    (tiny_backbone(tmp_path) / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"no model\.safetensors"):
        Backbone.find(str(tmp_path))


def test_a_backbones_own_code_is_never_run(tmp_path):
    (tiny_backbone(tmp_path) / "own.py").write_text("raise SystemExit")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(InputError, match="cannot be loaded"):
        embed(Backbone.find(str(tmp_path)), PIXELS)


def test_missing_weights_are_not_made_up(tmp_path):
    config = json.loads((tiny_backbone(tmp_path) / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 2}))
    with pytest.raises(InputError, match="has no weights for"):
        embed(Backbone.find(str(tmp_path)), PIXELS)


def test_no_network_and_no_download_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=r"not on this machine.*--features pixels"):
        Backbone.find("facebook/dinov2-small")


def test_a_model_of_text_and_pictures_lends_its_picture_half(tmp_path):
    half = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    }
    vision = half | {"image_size": 16, "patch_size": 8}
    config = transformers.CLIPConfig(text_config=half, vision_config=vision)
    transformers.CLIPModel(config).save_pretrained(tiny_backbone(tmp_path))
    assert embed(Backbone.find(str(tmp_path)), PIXELS).shape == (3, 8)


def test_a_mistyped_folder_is_not_blamed_on_the_network():
    with pytest.raises(InputError, match="is not a folder"):
        Backbone.find("./no/such/folder")
