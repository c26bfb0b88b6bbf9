"""Converts the safetensors of SmolLM2 and SmolLM3 to GGUF, with NumPy alone."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quantisation

from . import Hosted


def convert(hosted: Hosted, source: Path, target: Path, progress: Callable[[float], None]) -> None:
    """Write `target` whole or not at all. The caller holds the lock for it."""
    config, tokenizer = (json.loads((source / name).read_bytes()) for name in ("config.json", "tokenizer.json"))
    unfinished = target.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, config["model_type"])
    try:
        _describe_network(writer, config)
        _describe_tokenizer(writer, config, tokenizer, hosted.word_splitter)
        writer.add_chat_template(hosted.chat_template)
        for number, name in enumerate(hosted.weight_files):
            for share in _add_weights(writer, config, source / name, Quantisation[hosted.quantisation]):
                progress((number + share) / len(hosted.weight_files))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], word_splitter: str
) -> None:
    added = {token["id"]: token["content"] for token in tokenizer["added_tokens"]}
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()} | added
    ids = range(len(by_id))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(word_splitter)
    writer.add_token_list([by_id[number] for number in ids])
    writer.add_token_types([gguf.TokenType.CONTROL if number in added else gguf.TokenType.NORMAL for number in ids])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], path: Path, bits: Quantisation) -> Iterator[float]:
    """Yields the share that is done."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with gguf.utility.SafetensorsLocal(path) as tensors:
        for done, (name, tensor) in enumerate(tensors.items(), 1):
            stored = gguf.quants.dequantize(tensor.mmap_bytes(), Quantisation[tensor.dtype])
            weights = np.asarray(stored).reshape(tensor.shape)
            if heads := rotated_heads.get(name.split(".")[-2]):
                # llama.cpp interleaves the two halves of each head for rotary embeddings.
                halves = weights.reshape(heads, 2, -1, weights.shape[-1])
                weights = halves.transpose(0, 2, 1, 3).reshape(weights.shape)
            gguf_name = str(names.get_name(name, try_suffixes=[".weight"]))
            if weights.ndim == 1:
                writer.add_tensor(gguf_name, weights)
            else:
                # The embeddings also choose the next token, where rounding hurts most.
                kept = Quantisation.Q8_0 if "embed" in name else bits
                writer.add_tensor(gguf_name, gguf.quants.quantize(weights, kept), raw_dtype=kept)
            yield done / len(tensors)
