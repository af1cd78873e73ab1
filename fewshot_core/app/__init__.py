"""What a running app does, for the page and the command line alike: starters, jobs and versions."""
