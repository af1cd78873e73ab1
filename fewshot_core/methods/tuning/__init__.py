"""Methods that train a change to the model, and the loop that they share.

Start with `method.py`, the base class with the two presets, and `loop.py`, which minimises what
`objective.py` defines. `baselines.py` has plain prompt-based and ordinary fine-tuning. `null_prompt.py`,
`perfect.py`, `p_tuning.py`, `prefix_tuning.py`, `cp_tuning.py` and `supcon.py` are one published baseline
each. They take their losses from `baseline_losses.py`, their starting words from `soft_words.py` and their
class means from `prototypes.py`.
"""
