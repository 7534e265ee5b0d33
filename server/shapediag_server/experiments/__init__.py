"""Every run of a user's code but the one that `trace` records: confined, with other code, sizes or modes."""
