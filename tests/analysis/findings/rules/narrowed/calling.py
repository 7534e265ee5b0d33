"""What really happens when a model, or the program exported from it, is called."""

_REFUSALS = ("Guard failed", "Runtime assertion failed", "Expected input")


def outcome(function, *args, **kwargs):
    """ "runs"; "refused" by one of export's own checks; or "raises" anything else."""
    try:
        function(*args, **kwargs)
    except Exception as error:
        return "refused" if any(words in str(error) for words in _REFUSALS) else "raises"
    return "runs"
