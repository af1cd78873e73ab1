"""The tab where a classifier is put to use: saved, given a file, or made into a student."""
