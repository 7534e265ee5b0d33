"""What an export accepts, and what checks that when it runs."""
