"""What share of a pile each class has, with intervals that allow for the classifier's mistakes."""
