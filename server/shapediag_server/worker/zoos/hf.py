"""transformers' models, by class name, by model type, or from the config of a hub id or a folder."""

from __future__ import annotations

import contextlib
import copy
import inspect
import os
import sys
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from transformers.models.auto import configuration_auto, modeling_auto

from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.worker.inputs import Call
from shapediag_server.worker.scripts import Refusal

# For a model type, the first of these heads that it has.
_HEADS = (
    modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
    modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    modeling_auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES,
    modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    modeling_auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES,
    modeling_auto.MODEL_MAPPING_NAMES,
)
# Default configs go up to hundreds of billions of parameters; shapes behave alike at any width.
_MAX_PARAMETERS = 500_000_000
_FEW_LAYERS = dict.fromkeys(("num_hidden_layers", "num_layers", "encoder_layers", "decoder_layers"), 2)
_NARROW = {"hidden_size": 256, "intermediate_size": 512, "moe_intermediate_size": 64, "head_dim": 64}
_BATCH, _TOKENS = 2, 24


def _classes() -> set[str]:
    tables = [table for name, table in vars(modeling_auto).items() if name.endswith("_MAPPING_NAMES")]
    entries = [entry for table in tables for entry in table.values()]
    found = {name for entry in entries for name in ((entry,) if isinstance(entry, str) else entry)}
    return {name for name in found if not name.endswith("Config")}


def names() -> list[str]:
    return sorted(_classes() | {model_type for head in _HEADS for model_type in head})


def has(name: str) -> bool:
    return "/" in name or name in names()


def build(wanted: pb.ZooModel, inputs: Sequence[pb.InputSpec]) -> Call:
    try:
        if wanted.is_folder or "/" in wanted.name:
            config = transformers.AutoConfig.from_pretrained(wanted.name, trust_remote_code=False)
            declared = [name for name in config.architectures or () if name in _classes()]
            model_class = getattr(transformers, declared[0]) if declared else _class_of(config.model_type)
        elif wanted.name in _classes():
            model_class = getattr(transformers, wanted.name)
            config = _small_enough(model_class, model_class.config_class())
        else:
            model_class = _class_of(wanted.name)
            config = _small_enough(model_class, configuration_auto.CONFIG_MAPPING[wanted.name]())
        # A cache among the outputs cannot be exported, and a single call has no use for one.
        config.use_cache = False
        if "ForSequenceClassification" in model_class.__name__ and config.pad_token_id is None:
            config.pad_token_id = 0
        model = model_class(config)
    except Exception as error:
        reason = next(iter(str(error).strip().splitlines()), type(error).__name__)
        if isinstance(error, OSError) and os.environ.get("HF_HUB_OFFLINE"):
            reason += " (downloads are off; for fix, verify and cover, --allow-network permits them)"
        raise Refusal(f"cannot build hf:{wanted.name}: {reason}") from None
    return Call.of(model, inputs_of(model, inputs))


def _class_of(model_type: str) -> Any:
    for head in _HEADS:
        if entry := head.get(model_type):
            return getattr(transformers, entry if isinstance(entry, str) else entry[0])
    raise ValueError(f"transformers has no model of type {model_type}")


def _count_parameters(model_class: Any, config: Any) -> int:
    with torch.device("meta"):
        return sum(parameter.numel() for parameter in model_class(copy.deepcopy(config)).parameters())


def _small_enough(model_class: Any, config: Any) -> Any:
    full = _count_parameters(model_class, config)
    if full <= _MAX_PARAMETERS:
        return config
    for narrow in (True, False):
        # Some architectures tie their widths together in ways that the narrow settings break.
        with contextlib.suppress(Exception):
            small = copy.deepcopy(config)
            _shrink(small, narrow)
            count = _count_parameters(model_class, small)
            print(
                f"shapediag: {model_class.__name__} is cut down from {full / 1e6:,.0f} to {count / 1e6:,.0f} "
                "million parameters; name a hub id or a folder to use a config as it is",
                file=sys.stderr,
            )
            return small
    raise ValueError(f"its default config has {full / 1e6:,.0f} million parameters; name a smaller config")


def _shrink(config: Any, narrow: bool) -> None:
    for name in getattr(config, "sub_configs", ()):
        if (part := getattr(config, name, None)) is not None:
            _shrink(part, narrow)
    settings = dict(_FEW_LAYERS)
    if narrow:
        grouped = getattr(config, "num_key_value_heads", 0) != getattr(config, "num_attention_heads", 0)
        settings |= _NARROW | {"num_attention_heads": 4, "num_key_value_heads": 2 if grouped else 4}
    for name, value in settings.items():
        # Some of these are read-only properties, derived from the others.
        with contextlib.suppress(AttributeError, NotImplementedError):
            if isinstance(getattr(config, name), int):
                setattr(config, name, min(value, getattr(config, name)))
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[: config.num_hidden_layers]


def _default_sizes(name: str, config: Any) -> list[int]:
    if name == "input_ids":
        return [_BATCH, _TOKENS]
    if name == "input_values":
        return [_BATCH, 16000]
    if name == "pixel_values":
        vision = getattr(config, "vision_config", config)
        size = getattr(vision, "image_size", 224)
        return [_BATCH, getattr(vision, "num_channels", 3), *([size] * 2 if isinstance(size, int) else size)]
    if name == "input_features" and hasattr(config, "num_mel_bins"):
        return [_BATCH, config.num_mel_bins, 2 * getattr(config, "max_source_positions", 1500)]
    raise Refusal(f"there is no default for this model's {name}; pass --input {name}=SIZES")


def inputs_of(model: Any, given: Sequence[pb.InputSpec]) -> list[pb.InputSpec]:
    main, parameters = model.main_input_name, inspect.signature(model.forward).parameters
    inputs = [copy.deepcopy(spec) for spec in given]
    # Names decide the default dtypes, so positional inputs get theirs.
    for spec, name in zip([spec for spec in inputs if not spec.name], parameters, strict=False):
        spec.name = name
    for spec in inputs:
        if spec.name not in parameters:
            raise Refusal(f"the model has no input {spec.name}; it takes {', '.join(parameters)}")
    if not inputs:
        # A dual encoder, such as CLIP, needs both of its inputs.
        needed = ["input_ids", "pixel_values"] if "return_loss" in parameters else [main]
        inputs = [pb.InputSpec(name=name, sizes=_default_sizes(name, model.config)) for name in needed]
    if "decoder_input_ids" in parameters and not any(spec.name.startswith("decoder_") for spec in inputs):
        inputs.append(pb.InputSpec(name="decoder_input_ids", sizes=[*inputs[0].sizes[:1], _TOKENS // 2]))
    return inputs
