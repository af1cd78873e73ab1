"""The tab of saved sessions and their past runs."""
