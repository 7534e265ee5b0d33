"""Programs with a shape problem, their repairs, and wrong and sound changes to judge."""
