"""Programs whose own calls agree with eager, and that silently give a wrong result at some other size."""
