"""The code that `export` copies into the script that it writes. It may import only torch and itself."""
