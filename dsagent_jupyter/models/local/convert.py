"""Converts SmolLM2's safetensors to GGUF, with NumPy alone."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np

SOURCE_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
QUANTISATION = gguf.GGMLQuantizationType.Q8_0


def convert(source: Path, target: Path, progress: Callable[[float], None]) -> None:
    """Write `target` whole or not at all. The caller holds the lock for it."""
    config, tokenizer, tokenizer_config = (json.loads((source / name).read_bytes()) for name in SOURCE_FILES[:3])
    unfinished = target.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    try:
        _describe_network(writer, config)
        _describe_tokenizer(writer, config, tokenizer)
        writer.add_chat_template(tokenizer_config["chat_template"])
        _add_weights(writer, config, source / "model.safetensors", progress)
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


def _describe_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    control = {token["id"] for token in tokenizer["added_tokens"]}
    ids = range(len(by_id))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in ids])
    writer.add_token_types([gguf.TokenType.CONTROL if number in control else gguf.TokenType.NORMAL for number in ids])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_weights(
    writer: gguf.GGUFWriter, config: dict[str, Any], path: Path, progress: Callable[[float], None]
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with gguf.utility.SafetensorsLocal(path) as tensors:
        for done, (name, tensor) in enumerate(tensors.items(), 1):
            stored = gguf.quants.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType[tensor.dtype])
            weights = np.asarray(stored).reshape(tensor.shape)
            if heads := rotated_heads.get(name.split(".")[-2]):
                # llama.cpp interleaves the two halves of each head for rotary embeddings.
                halves = weights.reshape(heads, 2, -1, weights.shape[-1])
                weights = halves.transpose(0, 2, 1, 3).reshape(weights.shape)
            gguf_name = str(names.get_name(name, try_suffixes=[".weight"]))
            if weights.ndim == 1:
                writer.add_tensor(gguf_name, weights)
            else:
                writer.add_tensor(gguf_name, gguf.quants.quantize(weights, QUANTISATION), raw_dtype=QUANTISATION)
            progress(done / len(tensors))
