"""The shape of a transformer, and the presets."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from gpucost._files import data_rows


@dataclass(frozen=True)
class Shape:
    """Where layers differ, the counts of experts and `attention_ratio` describe the mean layer."""

    name: str
    layers: int
    hidden: int
    ffn: float
    heads: int
    kv_heads: int
    vocab: int
    experts: float = 1
    active_experts: float = 1
    gated: bool = True
    tied: bool = False
    causal: bool = True
    image_tokens: int | None = None
    most_tokens: int | None = None  # in a sample, if its config says
    head_dim: int | None = None
    stated_params: float | None = None
    attention_ratio: float = 1  # the weights that mix tokens, over those of ordinary attention
    unread_keys: tuple[str, ...] = ()  # of its config: they may bear on the size, and were not understood
    unrouted_experts: float = 0  # those of `experts` that every token uses: shared experts and dense blocks
    expert_layer_share: float = 1  # of the layers: those with a router

    @property
    def _widths(self) -> tuple[float, float]:
        size = self.head_dim or self.hidden / self.heads
        return size * self.heads, size * self.kv_heads

    @property
    def _expert_params(self) -> float:
        return self.layers * (2 + self.gated) * self.hidden * self.ffn

    @property
    def attention_params(self) -> float:
        """Of one layer of ordinary attention."""
        return 2 * self.hidden * sum(self._widths)

    @property
    def counted_params(self) -> float:
        attention = self.layers * self.attention_ratio * self.attention_params
        embeddings = self.vocab * self.hidden * (1 if self.tied else 2)
        return attention + self.experts * self._expert_params + embeddings

    @property
    def params(self) -> float:
        return self.stated_params or self.counted_params

    @property
    def active_params(self) -> float:
        """Those that a token uses. A stated count keeps the share that the shape gives."""
        idle = (self.experts - self.active_experts) * self._expert_params
        return self.params - idle * self.params / self.counted_params

    @property
    def routes(self) -> float:
        """The experts to which the mean layer's router sends a token. A dense model has none."""
        if self.active_experts >= self.experts:
            return 0
        return self.active_experts - self.unrouted_experts

    @property
    def routed_experts(self) -> int:
        """The experts that one router chooses among."""
        if not self.routes:
            return 0
        return round((self.experts - self.unrouted_experts) / self.expert_layer_share)

    @property
    def routed_share(self) -> float:
        """The share of the parameters that is in routed experts."""
        return self.routed_experts * self.expert_layer_share * self._expert_params / self.counted_params

    @property
    def matmul_params(self) -> float:
        return self.active_params - self.vocab * self.hidden * (not self.tied)

    def lora_params(self, rank: int) -> float:
        """Adapters on every matrix of every block: rank x (inputs + outputs) each."""
        feed_forward = self.experts * (2 + self.gated) * (self.hidden + self.ffn)
        return rank * self.layers * (4 * self.hidden + 2 * sum(self._widths) + feed_forward)


@cache
def presets() -> dict[str, Shape]:
    sizes = ("layers", "hidden", "ffn", "heads", "kv_heads", "vocab", "experts", "active_experts")
    found = {}
    for row in data_rows("models.csv"):
        values: dict[str, Any] = {size: int(row[size]) for size in sizes}
        values |= {"gated": row["gated"] == "yes", "tied": row["tied"] == "yes", "causal": not row["image_tokens"]}
        tokens = int(row["image_tokens"] or 0) or None
        found[row["name"]] = Shape(row["name"], **values, image_tokens=tokens, stated_params=float(row["params"]))
    return found
