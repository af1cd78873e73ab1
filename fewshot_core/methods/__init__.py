"""The few-shot methods, their common contract and their registry.

Read in this order:

- base.py is `Method`, which every method subclasses, and contract.py the values that it works with.
- pv_zero.py is the smallest method. planning.py gives it its prompt, and cloze.py runs that.
- icl.py, knnc/ and consprompt/ are the papers' methods. tuning/ has the training loop and the tuned
  baselines, baselines.py those without a prompt, and blend/ and entailment.py our own.
- capabilities.py names what only some methods can do, and settings.py declares their settings.
- registry.py finds a method by name. saving.py writes and reads it, with traces.py for the off-topic
  check, and old_formats.py for what earlier releases saved.

The other files each add one thing to every method:

- inputs.py checks what `fit` is given.
- passages.py reads long texts with several labels, and scarcity.py helps classes with few examples.
- explaining/ shows why a method answered as it did.
- together.py answers one text with several methods in one pass.
- checks/ has the checks that every method, and every fitted model, must pass.
"""
