"""torch's error messages: reading them from any text, and knowing their families."""
