"""The features in the page."""
