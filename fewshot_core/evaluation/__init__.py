"""How good a method is: the inputs of a comparison, its folds, scores and verdict."""
