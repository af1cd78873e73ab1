"""Turns texts into the prompts that a masked language model reads. Nothing here runs a model.

Read the files in this order:

- `template.py` parses a template such as "{text} It was {mask}."
- `label_words.py` checks the words that stand for each class at the mask.
- `tokenizer.py` turns text into token ids, and defines `Prompt`.
- `demonstrations.py` draws the sets of examples that are written before a text.
- `windows.py` splits a long text into parts that fit the model, and pools their results.
- `writer.py` puts those together within the model's token limit.
- `verbalizer.py` turns the label words' logits into one logit per class.
- `library.py` and `suggestions.py` offer default templates and label words.
"""
