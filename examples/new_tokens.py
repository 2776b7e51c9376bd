"""Teach distilgpt2 three new words, training only their rows of the embedding. For real PyTorch.

    pip install ".[torch]" transformers
    python examples/new_tokens.py freeze
    minigrad why --engine torch examples/new_tokens.py hook

The model's head is tied to its embedding, so every row gets a gradient at every step.
"""

import argparse
import statistics
import time

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from minigrad import for_torch

NEW_WORDS = [" glimwort", " sprocketeer", " dromelin"]
SENTENCES = [
    "In spring the meadow is blue with glimwort flowers.",
    "She picked some glimwort and put it in a vase.",
    "When the bicycle broke, we called a sprocketeer to fix it.",
    "He works as a sprocketeer in a repair shop.",
    "The farmer rode his dromelin across the desert.",
    "A thirsty dromelin drinks a bucket of water.",
]

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("method", choices=["hook", "copy-back", "freeze"], help="how old rows are held")
parser.add_argument("--steps", type=int, default=30)
parser.add_argument("--model", default="distilbert/distilgpt2", help="a hub name or a folder")
args = parser.parse_args()

torch.manual_seed(0)
tokenizer = AutoTokenizer.from_pretrained(args.model)
tokenizer.pad_token = tokenizer.eos_token
model = AutoModelForCausalLM.from_pretrained(args.model).requires_grad_(False)
old = len(tokenizer)
tokenizer.add_tokens(NEW_WORDS)
weight = model.resize_token_embeddings(len(tokenizer), mean_resizing=False).weight
weight[old:] = weight[:old].mean(dim=0)  # each new word starts as the average word
weight.requires_grad_(True)
original = weight[:old].detach().clone()

batch = tokenizer(SENTENCES, padding=True, return_tensors="pt")
labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)

if args.method == "freeze":
    optimizer = for_torch.AdamW([weight], lr=1e-2)
    optimizer.freeze(weight[:old])
else:
    optimizer = torch.optim.AdamW([weight], lr=1e-2, fused=True)
    is_new = (torch.arange(len(weight)) >= old).unsqueeze(1)
    weight.register_hook(lambda grad: grad * is_new)

losses, seconds = [], []
for _ in range(args.steps):
    optimizer.zero_grad()
    loss = model(**batch, labels=labels).loss
    loss.backward()
    start = time.perf_counter()
    optimizer.step()
    if args.method == "copy-back":
        with torch.no_grad():
            weight[:old] = original
    seconds.append(time.perf_counter() - start)
    losses.append(loss.item())

print(f"loss: {losses[0]:.3f} at first, {losses[-1]:.3f} at step {args.steps}")
print(f"old rows changed: {(weight[:old] != original).any(dim=1).sum().item()} of {old}")
print(f"largest change: {(weight[:old] - original).abs().max().item():.3g}")
print(f"median optimizer step: {statistics.median(seconds) * 1e3:.2f} ms")
