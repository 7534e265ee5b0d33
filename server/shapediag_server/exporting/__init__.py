"""`export`: from the calls of a module in eager mode to a checked, dynamic export."""
