"""The classes and functions of the library."""
