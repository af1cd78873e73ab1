"""The tab where texts come in: pasted or from files, and the table that edits them."""
