"""Where in the user's program, and in which phase of a compile, something is happening."""
