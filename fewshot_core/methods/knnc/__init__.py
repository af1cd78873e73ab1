"""KNN-C: nearest neighbour calibration (Nie, Chen, Zhang and Cheng).

Read in this order:

- equations.py has the paper's equations 4 to 8. Equations 1 to 3 are in ../cloze.py.
- datastore.py searches the examples' mask vectors.
- calibrator.py turns one template's neighbours into an answer.
- regulariser.py is feature regularisation (FR). training.py trains it and adaptive neighbour selection (ANS).
- interpolation.py chooses lambda, where there is no ANS.
- classifier.py is the `KNNC` estimator, and neighbours.py explains its answers.
"""
