"""What the benchmarks share: tasks, resumable cells, teachers and rivals."""
