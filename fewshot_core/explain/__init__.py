"""Why a method answers as it does.

Start with `walkthrough`, which follows one text through a method. `tuning` shows what training did to the
examples, `similar` finds the examples most like a text, and `doubtful_labels` finds suspected label errors.
`maps` projects KNN-C's datastore, with UMAP run in a process of its own by `umap_client` and `umap_worker`.
"""
