"""Each script here measures accuracy on public tasks."""
