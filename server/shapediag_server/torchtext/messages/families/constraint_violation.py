"""A guard contradicts a declared dynamic dimension."""

from shapediag_server.torchtext.messages.families.family import Family, Wording

KIND = "constraint_violation"
_NAMES = r" \((?P<names>[^\n]{1,600}?)\)!"

FAMILIES = (
    Family(
        "constraints_violated",
        KIND,
        (
            Wording("Constraints violated(?= \\(|!)", _NAMES),
            Wording("Specializations unexpectedly required", _NAMES),
            Wording(r"You marked (?P<names>[^\n]{1,200}?) as dynamic but your code specialized"),
            Wording(r"Not all values of [^\n]{1,400}? (?:satisfy the generated guard|are valid because)"),
            Wording(r"The values of [^\n]{1,400}? must always be (?:equal|related)"),
        ),
    ),
    Family(
        "declaration_conflict",
        KIND,
        (
            Wording(r"(?:Error: |^)(?P<value>\d{1,20}) not in range (?P<range>\[[^\]]{1,60}\])"),
            Wording(r"Expected input \S{1,200} to be equal to [^\n]{1,200}?, where "),
            Wording(r"Expected shape\[\d{1,4}\] = \d{1,20} of input Tensor to be of the form"),
            Wording(r"Received user-specified (?:dim hint|\.min|\.max)"),
            Wording(r"Found the following conflicts between user-specified ranges and inferred ranges"),
            Wording(r"Static shape constraint of \d{1,20} does not match input size"),
            Wording(r"ConstraintViolationError(?::|\()", loose=True),
        ),
    ),
)
