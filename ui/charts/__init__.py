"""Charts and maps, as pure functions of what they show."""
