"""Usage: convert_whisper.py REPOSITORY FOLDER

Converts one of OpenAI's Whisper checkpoints for faster-whisper. CTranslate2's own converter needs PyTorch and
Transformers, a gigabyte or more, only to read the weights; this reads them with NumPy.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy
from ctranslate2.specs import WhisperSpec
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer


def linear(spec, weights, *names):
    """Several names are fused into one layer. The key projections have no bias."""
    matrices = [weights[f"{name}.weight"] for name in names]
    spec.weight = numpy.concatenate(matrices)
    zeros = numpy.zeros(len(matrices[0]), matrices[0].dtype)
    spec.bias = numpy.concatenate([weights.get(f"{name}.bias", zeros) for name in names])


def norm(spec, weights, name):
    spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]


def attention(spec, weights, name, groups):
    norm(spec.layer_norm, weights, f"{name}_layer_norm")
    for layer, group in zip(spec.linear, [*groups, ["out"]], strict=True):
        linear(layer, weights, *(f"{name}.{part}_proj" for part in group))


def stack(spec, weights, name):
    spec.position_encodings.encodings = weights[f"{name}.embed_positions.weight"]
    norm(spec.layer_norm, weights, f"{name}.layer_norm")
    for index, layer in enumerate(spec.layer):
        at = f"{name}.layers.{index}"
        attention(layer.self_attention, weights, f"{at}.self_attn", ["qkv"])
        if hasattr(layer, "attention"):
            attention(layer.attention, weights, f"{at}.encoder_attn", ["q", "kv"])
        norm(layer.ffn.layer_norm, weights, f"{at}.final_layer_norm")
        linear(layer.ffn.linear_0, weights, f"{at}.fc1")
        linear(layer.ffn.linear_1, weights, f"{at}.fc2")


def convert(fetch, target):
    config = json.loads(Path(fetch("config.json")).read_bytes())
    spec = WhisperSpec(
        *(config[f"{side}_{n}"] for side in ("encoder", "decoder") for n in ("layers", "attention_heads"))
    )
    weights = load_file(fetch("model.safetensors"))
    stack(spec.encoder, weights, "model.encoder")
    stack(spec.decoder, weights, "model.decoder")
    linear(spec.encoder.conv1, weights, "model.encoder.conv1")
    linear(spec.encoder.conv2, weights, "model.encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["model.decoder.embed_tokens.weight"]

    generation = json.loads(Path(fetch("generation_config.json")).read_bytes())
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())

    target.mkdir(parents=True, exist_ok=True)
    tokenizer = Tokenizer.from_file(str(shutil.copyfile(fetch("tokenizer.json"), target / "tokenizer.json")))
    spec.register_vocabulary([tokenizer.id_to_token(index) for index in range(config["vocab_size"])])
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))


with tempfile.TemporaryDirectory() as downloads:
    convert(lambda name: hf_hub_download(sys.argv[1], name, cache_dir=downloads), Path(sys.argv[2]))
