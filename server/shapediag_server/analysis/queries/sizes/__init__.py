"""The sizes that compiled graphs accept: in general, for one call, and as assertions."""

from shapediag_server.analysis.queries.sizes.assertions import (
    accepts,
    no_recompiles,
    stays_dynamic,
    unguarded,
)
from shapediag_server.analysis.queries.sizes.summary import sizes
from shapediag_server.analysis.queries.sizes.trial import try_sizes

__all__ = ["accepts", "no_recompiles", "sizes", "stays_dynamic", "try_sizes", "unguarded"]
