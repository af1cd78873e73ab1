"""Templates, label words, demonstrations, the token budget and the windows of long texts."""
