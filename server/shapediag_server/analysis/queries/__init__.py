"""The questions that can be asked of a program. Each takes a Program, and answers with a report message."""


class QueryError(ValueError):
    """A question names something that the trace does not hold."""
