"""Tiny models with random weights, for tests of mechanics. They need no download."""

import json

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from fewshot_core.core.resources import bundled

SPECIAL = {
    "bos_token": "<s>",
    "pad_token": "<pad>",
    "eos_token": "</s>",
    "unk_token": "<unk>",
    "mask_token": "<mask>",
}


def tiny_tokenizer():
    corpus = []
    for name in ("pairs", "questions", "reviews", "tickets"):
        task = json.loads((bundled("tasks") / f"{name}.json").read_text(encoding="utf-8"))
        corpus += [
            example["text"] for example in task["train"] + task["test"][: 12 * len(task["label_words"])]
        ]
        corpus += [f" {word}" for word in task["label_words"].values()] * 20 + task["templates"] * 5
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=2000, special_tokens=list(SPECIAL.values()), initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(corpus, trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL)


def save_tiny_model(folder, model_type="roberta", verdicts=()):
    """The weights are large enough for a text to move the mask's vector."""
    tokenizer = tiny_tokenizer()
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(tokenizer),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=3,
        num_attention_heads=4,
        max_position_embeddings=514,
        initializer_range=0.2,
        bos_token_id=0,
        pad_token_id=1,
        eos_token_id=2,
        **({"id2label": dict(enumerate(verdicts))} if verdicts else {}),
    )
    kind = transformers.AutoModelForSequenceClassification if verdicts else transformers.AutoModelForMaskedLM
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = kind.from_config(config)
        for name, parameter in model.named_parameters():
            if name.endswith("bias"):  # they start at zero, which would hide one that is left out
                torch.nn.init.normal_(parameter, std=0.1)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
