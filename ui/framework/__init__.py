"""What every tab builds on: visits, events, downloads and safe HTML."""
