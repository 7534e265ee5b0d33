"""Shrunk models of transformers and timm with random weights, and inputs for them at several sizes."""

import contextlib
import inspect
import random

import torch

_MOST_PARAMETERS = 30e6
_SMALL = {
    **dict.fromkeys(("hidden_size", "d_model", "embedding_size", "embed_dim"), 32),
    **dict.fromkeys(
        ("intermediate_size", "d_ff", "encoder_ffn_dim", "decoder_ffn_dim", "moe_intermediate_size"), 48
    ),
    **dict.fromkeys(
        ("num_hidden_layers", "num_layers", "encoder_layers", "decoder_layers", "num_decoder_layers"), 2
    ),
    **dict.fromkeys(
        ("num_attention_heads", "num_key_value_heads", "encoder_attention_heads", "decoder_attention_heads"),
        2,
    ),
    **dict.fromkeys(("num_local_experts", "num_experts", "n_routed_experts"), 4),
    "head_dim": 16,
    "d_kv": 16,
    "vocab_size": 200,
    "num_experts_per_tok": 2,
    "pad_token_id": 0,
}
# A batch, and how far to go from the model's usual sizes. The program makes the first two calls.
SEEN, UNSEEN = [(2, 0, 0), (3, 1, 1)], [(1, 0, 0), (5, 2, 3), (1, 3, 1), (4, 9, 2)]


def drawn(library, seed):
    """All of its architectures, in a random order."""
    if library == "timm":
        import timm

        names = timm.list_modules()
    else:
        from transformers.models.auto.modeling_auto import MODEL_MAPPING_NAMES

        names = sorted(MODEL_MAPPING_NAMES)
    return random.Random(seed).sample(names, len(names))


def _count(make):
    with torch.device("meta"):
        return sum(each.numel() for each in make().parameters())


def build(library, name):
    """For timm, `name` is a family, of which the member with the shortest name among the small ones is taken."""
    make = _timm(name) if library == "timm" else _transformers(name)
    if _count(make) > _MOST_PARAMETERS:
        raise ValueError("it cannot be shrunk")
    torch.manual_seed(0)
    return make().eval()


def _timm(family):
    import timm

    small = ("test", "atto", "femto", "pico", "nano", "xxs", "tiny", "xs", "b0", "_t", "small", "_s", "")
    members = timm.list_models(module=family)
    name = min(
        members, key=lambda each: (next(at for at, word in enumerate(small) if word in each), len(each))
    )
    for fewer in (
        {"depth": 2},
        {"depths": (1, 1, 1, 1)},
        {"layers": (1, 1, 1, 1)},
        {"depth_multiplier": 0.1},
    ):
        with contextlib.suppress(Exception):
            _count(make := lambda: timm.create_model(name, num_classes=10, **fewer))  # noqa: B023
            return make
    return lambda: timm.create_model(name, num_classes=10)


def _transformers(name):
    import transformers

    def shrink(config):
        for part in filter(None, (getattr(config, each, None) for each in config.sub_configs)):
            shrink(part)
        for key, value in _SMALL.items():
            with contextlib.suppress(AttributeError, NotImplementedError):
                if type(getattr(config, key)) is int:
                    setattr(config, key, min(value, getattr(config, key)))
        for key in ("layer_types", "mlp_layer_types"):
            with contextlib.suppress(AttributeError, TypeError):
                setattr(config, key, getattr(config, key)[: config.num_hidden_layers])
        config.use_cache = False
        return config

    config = shrink(transformers.AutoConfig.for_model(name))
    return lambda: transformers.AutoModel.from_config(config)


def inputs(model, batch, one, other):
    """As keyword arguments. Images grow by 32 in each direction, and are square if `one` is `other`."""
    parameters, made = inspect.signature(model.forward).parameters, {}

    def image(channels, side):
        side = side if isinstance(side, int) else side[0]
        return torch.rand(batch, channels, side + 32 * one, side + 32 * min(other, 3))

    if not hasattr(model, "main_input_name"):
        channels, side, _ = model.pretrained_cfg["input_size"]
        is_fixed = model.pretrained_cfg.get("fixed_input_size")
        return {next(iter(parameters)): image(channels, side if is_fixed else 128)}
    names = ["input_ids", "pixel_values"] if "return_loss" in parameters else [model.main_input_name]
    for name in names:
        if name == "input_ids":
            length = 11 + 7 * one
            made[name] = torch.randint(5, 90, (batch, length))
            if "attention_mask" in parameters:
                made["attention_mask"] = (torch.arange(length) < length - torch.arange(batch)[:, None]).long()
        elif name == "pixel_values":
            vision = getattr(model.config, "vision_config", model.config)
            made[name] = image(getattr(vision, "num_channels", 3), getattr(vision, "image_size", 128))
        else:
            made[name] = torch.rand({"input_values": (batch, 4000 + 1000 * one)}[name])
    if "decoder_input_ids" in parameters:
        made["decoder_input_ids"] = torch.randint(5, 90, (batch, 4 + 3 * other))
    return made


def calls(model, sizes):
    """Each with eager mode's result. Where eager mode refuses other sizes, only the batch is kept."""
    for batch, one, other in sizes:
        for wanted in ((batch, one, other), (batch, 0, 0)):
            torch.manual_seed(batch)
            given = inputs(model, *wanted)
            try:
                with torch.no_grad():
                    output = model(**given)
            except Exception:
                if wanted[1:] == (0, 0):
                    raise
            else:
                yield given, output
                break
