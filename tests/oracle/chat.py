"""Writes the greedy replies and the perplexity of Python's transformers, in float32, for the chat tests.

python tests/oracle/chat.py > tests/fixtures/chat.json
"""

import argparse
import json
from typing import Any

import torch
import transformers

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = [
    "Why is the sky blue?",
    "What is the capital of France?",
    "Write a Python function that adds 12 and 345.",
    "Repeat exactly: naïve café 日本語 🦀",
    "List three fruits:\n  1. apple\n  2.",
]
TEXT = "The tide came in slowly over the flat grey sand, and the boats that had lain on their sides began to stir."


def reply(model: Any, tokenizer: Any, prompt: str, max_tokens: int) -> dict[str, object]:
    """The tokens of the templated prompt, and those of the reply without its end marker."""
    messages = [{"role": "user", "content": prompt}]
    inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt", return_dict=True)
    prompt_tokens = inputs["input_ids"][0].tolist()
    tokens = model.generate(**inputs, do_sample=False, max_new_tokens=max_tokens)[0, len(prompt_tokens) :].tolist()
    if tokens[-1] == tokenizer.eos_token_id:
        tokens.pop()
    return {"prompt": prompt, "prompt_tokens": prompt_tokens, "reply_tokens": tokens, "reply": tokenizer.decode(tokens)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-tokens", type=int, default=8, help="the longest reply")
    max_tokens: int = parser.parse_args().max_tokens

    # This class follows tokenizer.json. AutoTokenizer builds a GPT-2 tokenizer, without the splitting of digits.
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    source = f"transformers {transformers.__version__}, torch {torch.__version__}"
    tokens = tokenizer(TEXT, add_special_tokens=False, return_tensors="pt")["input_ids"]
    scored = {"text": TEXT, "perplexity": model(tokens, labels=tokens).loss.exp().item()}
    head = json.dumps({"model": MODEL, "source": source, "max_tokens": max_tokens, **scored})
    chats = [json.dumps(reply(model, tokenizer, prompt, max_tokens), ensure_ascii=False) for prompt in PROMPTS]
    print(head.removesuffix("}") + ', "chats": [', ",\n".join(chats), "]}", sep="\n")


if __name__ == "__main__":
    main()
