"""What the methods that tune the model share."""
