"""What a recorded exception says of its cause."""
