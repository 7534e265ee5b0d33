"""A model that only ever runs in eager mode, with a cache. `shapediag export` exports it."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM

torch.manual_seed(0)
config = LlamaConfig(
    vocab_size=128,
    hidden_size=32,
    intermediate_size=64,
    num_hidden_layers=2,
    num_attention_heads=4,
    num_key_value_heads=2,
    pad_token_id=0,
)
model = LlamaForCausalLM(config).eval()


def generate(batch, length, tokens=4):
    ids, mask = torch.randint(3, 128, (batch, length)), torch.ones(batch, length, dtype=torch.long)
    mask[0, :2] = 0
    return model.generate(
        ids, attention_mask=mask, min_new_tokens=tokens, max_new_tokens=tokens, do_sample=False
    )


if __name__ == "__main__":
    print(generate(2, 7))
