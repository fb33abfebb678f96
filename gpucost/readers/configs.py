"""A model's shape from its Hugging Face `config.json`."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpucost._text import clean
from gpucost.errors import InputError
from gpucost.readers.text import read_text
from gpucost.records.shapes import Shape

GIVE_SIZE = "Give the model's published size as shape.params, and the part that each token uses as shape.active_params."
_NESTED = ("text_config", "llm_config", "language_config", "ffn_config", "attn_config")
_NOT_CAUSAL = ("bert", "roberta", "distilbert", "xlm-roberta", "vit", "deit", "dinov2")
_ATTENTION = ("attention", "full_attention", "sliding_attention", "chunked_attention")

# A key that was not read may bear on the size by its name alone, or by its name if it holds a count or a list.
_BEARS_ON_SIZE = re.compile(r"expert|moe|mamba|ssm|ffn|mlp|expan|pattern|encoder_decoder")
_COUNTS_WEIGHTS = re.compile(r"hidden|intermediate|layer|head|dim|rank|linear|block|embed|shared|dense|_config$")
_TOO_SMALL_TO_MATTER = re.compile(
    r"position|window|rope|rotary|loss|rout(er|ing)|norm|drop|jitter|capacity|bias|scal|chunk|conv|_ids?$|_act$"
    r"|feature_layer|embedding_multiplier|use_mamba|quantization|generation|js_config|cache|dtype|time_step|^index_"
    r"|nextn|mtp"  # layers that predict further tokens, which published sizes leave out too
)


class UnknownShape(InputError):
    """A config that does not describe a stack of transformer layers. Only the team can give its size."""


class _Config:
    """The file's keys. Each is removed as it is read, so those that remain were not understood."""

    def __init__(self, values: dict[str, Any], name: str) -> None:
        self.unread = dict(values)
        self.name = name
        for key in _NESTED:
            if isinstance(self.unread.get(key), dict):
                self.unread |= self.unread.pop(key)

    def take(self, keys: str, kind: type = int) -> Any:
        """The first of these keys' values, or else an empty one. A value of another kind stays unread."""
        found = [self.unread.pop(key) for key in keys.split() if type(self.unread.get(key)) is kind]
        if kind is int and not all(0 <= value <= 10**7 for value in found):
            raise UnknownShape(f"{self.name} has an impossible {keys.split()[0]}. {GIVE_SIZE}")
        return found[0] if found else kind()

    def need(self, keys: str) -> int:
        if size := self.take(keys):
            return int(size)
        raise UnknownShape(f"{self.name} has no whole number as {keys.split()[0]}, so it cannot be sized. {GIVE_SIZE}")


def read_config(path: Path) -> Shape:
    name = clean(path.name)
    text = read_text(path, max_bytes=5_000_000)
    try:
        values = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not JSON ({error}). Give the model's config.json as it was saved.") from None
    config = _Config(values if isinstance(values, dict) else {}, name)
    family = config.take("model_type", str)
    shape = _plain_shape(config, family)
    shape = _with_attention(shape, config)
    shape = _with_feed_forward(shape, config, family)
    unread = [key for key, value in config.unread.items() if _may_change_size(key, value, shape)]
    return replace(shape, unread_keys=tuple(clean(key)[:60] for key in unread))


def _plain_shape(config: _Config, family: str) -> Shape:
    """As if every layer were ordinary attention and one feed-forward block."""
    layers = config.need("num_hidden_layers n_layer n_layers num_layers")
    hidden = config.need("hidden_size n_embd d_model dim n_embed")
    heads = config.need("num_attention_heads n_head n_heads")
    kv_heads = config.take("num_key_value_heads num_kv_heads n_kv_heads kv_n_heads")
    image = config.take("image_size")
    longest = config.unread.get("max_position_embeddings")
    ffn = config.take("intermediate_size n_inner ffn_dim ffn_hidden_size hidden_dim")
    ffn = ffn or hidden * (config.take("mlp_ratio expansion_ratio") or 4)
    activation = clean(config.take("mlp_hidden_act hidden_act hidden_activation", str)).lower()
    gated = "glu" in activation or activation in ("silu", "swish") or family.startswith("gemma")
    if not gated and "elu" not in activation:
        gated = ffn != 4 * hidden
    return Shape(
        name=f"the model in {config.name}",
        layers=layers,
        hidden=hidden,
        ffn=ffn,
        heads=heads,
        kv_heads=kv_heads or (1 if config.take("multi_query", bool) else heads),
        vocab=config.take("vocab_size") if image else config.need("vocab_size"),
        gated=gated,
        tied=config.unread.get("tie_word_embeddings", not gated or family.startswith("gemma")) is True,
        causal=family not in _NOT_CAUSAL,
        image_tokens=(image // config.need("patch_size")) ** 2 + 1 if image else None,
        most_tokens=longest if isinstance(longest, int) and longest > 0 else None,
        head_dim=config.take("head_dim attention_head_dim") or None,
    )


def _with_attention(shape: Shape, config: _Config) -> Shape:
    """Count latent attention (arXiv:2405.04434). Layers of any other kind than attention stay unread."""
    types = config.unread.get("layer_types")
    if isinstance(types, list) and all(kind in _ATTENTION for kind in types):
        config.take("layer_types", list)
    rank = config.take("kv_lora_rank")
    if not rank:
        return shape
    rotary, key, value = config.take("qk_rope_head_dim"), config.need("qk_nope_head_dim"), config.need("v_head_dim")
    query_width = shape.heads * (config.take("qk_head_dim") or key + rotary)
    query_rank = config.take("q_lora_rank")
    queries = query_rank * (shape.hidden + query_width) if query_rank else shape.hidden * query_width
    keys_and_values = shape.hidden * (rank + rotary) + rank * shape.heads * (key + value)
    attention = queries + keys_and_values + shape.heads * value * shape.hidden
    return replace(shape, attention_ratio=attention / shape.attention_params)


def _with_feed_forward(shape: Shape, config: _Config, family: str) -> Shape:
    """Count the dense blocks and the routed and shared experts, as so many experts in the mean layer."""
    routed = config.take("num_local_experts num_experts n_routed_experts moe_num_experts")
    step = config.take("interleave_moe_layer_step decoder_sparse_step moe_layer_freq") or 1
    first = config.take("first_k_dense_replace num_dense_layers")
    dense_ffn = config.take("intermediate_size_mlp") or shape.ffn
    expert_layers = len(config.take("moe_layers", list)) or max(shape.layers // step - first // step, 0)
    expert_share = expert_layers / shape.layers if routed > 1 else 0
    dense_share = 1 - expert_share
    if not expert_share:
        return replace(shape, ffn=dense_ffn)

    chosen = config.need("num_experts_per_tok num_experts_per_token experts_per_token moe_top_k")
    expert_ffn = config.take("moe_intermediate_size") or shape.ffn
    shared = config.take("n_shared_experts num_shared_experts") or family.startswith("llama4")  # which has no key
    shared_ffn = config.take("shared_expert_intermediate_size shared_intermediate_size")
    shared_ffn = shared_ffn * max(shared, 1) or shared * expert_ffn
    always_used = (dense_share * dense_ffn + expert_share * shared_ffn) / expert_ffn
    return replace(
        shape,
        ffn=expert_ffn,
        experts=always_used + expert_share * routed,
        active_experts=always_used + expert_share * chosen,
        unrouted_experts=always_used,
        expert_layer_share=expert_share,
    )


def _may_change_size(key: str, value: Any, shape: Shape) -> bool:
    if not value or _TOO_SMALL_TO_MATTER.search(key):
        return False
    if isinstance(value, dict):  # such as an encoder of images, which is often small beside the language model
        tower = _Config(value, shape.name)
        params = 12 * tower.take("num_hidden_layers depth") * tower.take("hidden_size") ** 2
        if 0 < params < 0.03 * shape.params:
            return False
    is_a_count = type(value) in (int, float, list, dict) or str(value).isdecimal()
    return bool(_BEARS_ON_SIZE.search(key) or (is_a_count and _COUNTS_WEIGHTS.search(key)))
