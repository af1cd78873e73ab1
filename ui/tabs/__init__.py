"""One file or folder for each tab of the page."""
