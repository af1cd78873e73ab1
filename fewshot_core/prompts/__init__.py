"""Templates, label words, demonstrations and the token budget."""
