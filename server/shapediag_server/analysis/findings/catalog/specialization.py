from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism
from shapediag_server.analysis.findings.catalog.pins import PINS

KIND = Kind(
    "specialization",
    (
        *PINS,
        Mechanism("duck_sizing", "The size happened to equal one that is pinned."),
    ),
)
