"""Distillation: a small, fast model (the student) learns a classifier's answers, and then runs without torch.

To follow how one is made, read in this order:

- `distilling`: the whole procedure, from the teacher's answers to the finished folder.
- `material`, `other_subjects`: the texts that it uses, and the off-topic ones that teach it to refuse.
- `teaching`: the teacher's answers and refusals. They become the `lesson` that every candidate learns.
- `candidates`: the kinds of student, and how one is chosen. They are `linear` and `network`, and both start
  from a `pretrained` encoder.
- `refusal`: the off-topic check that is built into the exported model.
- `graph`, `for_transformers`: the two exports. `report` and `model_card` describe the result.

To follow how one is used, read `answering`, then `exported`, `topic_check` and `old_formats`.
"""
