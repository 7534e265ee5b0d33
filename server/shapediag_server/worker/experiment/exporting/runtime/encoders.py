"""Makes an export of nn.TransformerEncoder give what its fast path does."""

from __future__ import annotations

from typing import Any


def zeros_at_padding(encoder: Any) -> Any:
    """Eager mode skips padding on the right, and gives zeros there. It holds within a `with` block."""

    def hook(layer: Any, args: Any, kwargs: dict[str, Any], output: Any) -> Any:
        if (mask := kwargs.get("src_key_padding_mask")) is None or kwargs.get("src_mask") is not None:
            return output
        padding = mask != 0
        is_on_the_right = (padding == (padding.cumsum(1) > 0)).all()
        return output.masked_fill((padding & is_on_the_right)[..., None], 0)

    return encoder.layers[-1].register_forward_hook(hook, with_kwargs=True)
