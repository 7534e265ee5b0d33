"""What to suggest, for causes that several kinds of finding share."""
