"""The tab that compares methods: their cards, scores, mistakes and settings."""
