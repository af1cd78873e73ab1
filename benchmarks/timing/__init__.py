"""Speed and memory. Run these one at a time, on an idle machine."""
