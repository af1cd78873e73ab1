"""Each script here measures speed or memory. Run them one at a time, on an idle machine."""
