from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism

KIND = Kind(
    "data_dependent",
    (
        Mechanism("branch", "Your code or an operator needs to know a condition."),
        Mechanism("value", "Your code or an operator needs a plain int."),
        Mechanism(
            "packed_sizes",
            "Known numbers were put into a tensor and read back. The cause is the line that packed them.",
        ),
        Mechanism(
            "near_match",
            "The fact was checked, but before its operands were bounded, so torch does not recognise it.",
        ),
        Mechanism(
            "tensor_data",
            "The code branches on a tensor. As a graph break this is everyday Dynamo, and is not reported.",
        ),
    ),
)
