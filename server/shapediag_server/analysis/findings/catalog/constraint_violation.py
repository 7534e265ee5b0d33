from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism
from shapediag_server.analysis.findings.catalog.pins import PINS

KIND = Kind(
    "constraint_violation",
    (
        Mechanism("guard", "Some declared sizes fail a guard."),
        Mechanism(
            "unproved",
            "torch cannot prove a guard, and no declared size is known to fail it. A note says if it is proved.",
        ),
        Mechanism("equality", "Dimensions that were declared independent must be related."),
        Mechanism("example", "The example inputs break the declaration."),
        Mechanism("zero_one", "The example has size 0 or 1 there."),
        Mechanism("unrecorded", "No recorded guard explains it."),
        *PINS,
    ),
)
