"""The features that a frozen, pretrained network has already learned."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from ogive.features.backbone import Backbone
from ogive.features.embedding import embed
from ogive.features.embedding_cache import EmbeddingCache
from ogive.features.familiarity import Familiarity
from ogive.features.protocol import State


def cached_embedder(backbone: Backbone) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a batch of pictures to their embeddings, which computes only new ones."""
    cache = EmbeddingCache(repr(backbone))
    return partial(cache.embed, compute=partial(embed, backbone))


@dataclass(frozen=True)
class PretrainedFeatures:
    """Pictures are embedded as they are read, and never kept, so the values are the features."""

    name: ClassVar[str] = "pretrained"
    scale: ClassVar[float] = 1.0
    backbone: Backbone
    familiarity: Familiarity

    @classmethod
    def fit(cls, backbone: Backbone, embeddings: np.ndarray) -> Self:
        shape = (backbone.size, backbone.size, 3)
        blanks = np.stack([np.full(shape, level, np.uint8) for level in (0, 128, 255)])
        return cls(backbone, Familiarity.fit(embeddings, cached_embedder(backbone)(blanks)))

    def transform(self, values: np.ndarray) -> np.ndarray:
        return values

    def state(self) -> State:
        settings = {"backbone": asdict(self.backbone), "distance_limit": self.familiarity.limit}
        return settings, {
            "references": self.familiarity.references,
            "blanks": self.familiarity.blanks,
        }

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        familiarity = Familiarity(
            arrays["references"], arrays["blanks"], settings["distance_limit"]
        )
        return cls(Backbone(**settings["backbone"]), familiarity)
