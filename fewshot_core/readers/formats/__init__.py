"""One file for each kind of file or pasted text that can be read into a table."""
