"""The forward passes that turn prompts into vectors.

Read the files in this order:

- `runner.py` takes any number of inputs through any encoder and its cache. `backlog.py` forms the batches.
- `fast.py` is our own pass for BERT, RoBERTa and MPNet, and `block.py` one of its layers.
- `layouts.py` arranges a batch for it: packed on a CPU, padded on a GPU. `attention.py` has both forms.
- `weights.py` reads a model's weights, and `linear.py` multiplies by them in floating point.
- `eight_bit.py` does so in 8 bits, with weights from `calibration.py` and compiled loops from `fused.py`.
- `by_core.py` gives each of a CPU's cores its own part of an 8-bit batch.
- `reference.py` runs any other architecture through transformers.
- `shapes.py` rounds a batch's size for a GPU, and `cuda_kernels.py` has two faster operators for CUDA.
"""
