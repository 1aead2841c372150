import sys

import torch

WINDOW, TOKENS, HEADS, DEPTH = 128, 512, 16, 64

torch.manual_seed(0)
kind = {"device": "cuda", "dtype": torch.float16}
tokens = torch.randn(2, TOKENS, HEADS * DEPTH, **kind)
project_in, project_out = (torch.randn(HEADS * DEPTH, n * HEADS * DEPTH, **kind) / 32 for n in (3, 1))
places = torch.arange(TOKENS, device="cuda")
age = places[:, None] - places[None, :]
hidden_from_view = (age < 0) | (age > WINDOW)
in_view = (age >= 0) & (age < WINDOW)


def attend(queries, keys, values):
    if sys.argv[1] == "fused":
        return torch.nn.functional.scaled_dot_product_attention(queries, keys, values, attn_mask=in_view)
    scores = (queries @ keys.transpose(-1, -2)) / DEPTH**0.5
    return scores.masked_fill(hidden_from_view, float("-inf")).softmax(-1) @ values


for _ in range(500):
    heads = (tokens @ project_in).view(2, TOKENS, 3, HEADS, DEPTH).permute(2, 0, 3, 1, 4)
    out = attend(*heads).transpose(1, 2).reshape(tokens.shape) @ project_out
out.cpu()
