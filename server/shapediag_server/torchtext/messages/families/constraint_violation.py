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
            Wording(
                "Some dynamic dimensions need to be specialized|because the guards generated for it are too"
            ),
            Wording(
                "was inferred to be a constant|but your code specialized it|resulted in a specialized value"
            ),
            Wording("in the specified range[^\\n]{0,200}? satisfy the|satisfy the generated guard"),
            Wording("If you're using (?:mark_dynamic, either remove it|Dim.DYNAMIC, replace it with)"),
            # The ONNX exporter quotes the error in a warning, and ends it with a full stop.
            Wording(r"Constraints violated(?!\.')|UserErrorType\.CONSTRAINT_VIOLATION", loose=True),
            Wording("raise constraint_violation_error", loose=True),
            Wording("dimensions (?:have been specialized and CANNOT|CAN) be dynamic", loose=True),
            Wording(r"Suggested fixes: (?=\w{1,100} = )", loose=True),
            # What torch 2.1 printed for the user to paste.
            Wording(
                r"def (?:specializations|specify_constraints)\(\w|^dynamic_dim\(\w{1,80}, \d\) [=<]=",
                loose=True,
            ),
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
            Wording(r"\.size\(\)\[\d{1,4}\] = \d{1,20} is not equal to "),
            Wording("0/1 specialized due to hint of|conflicts? with the inferred"),
            Wording(
                r"Shape constraint of [^\n]{1,100}? does not match|Shapes assigned to input do not match"
            ),
            Wording(r"shapes_spec declare[sd] [^\n]{1,200}? as static with value"),
            Wording("but tracing inferred a static shape of|conflicting with the inferred min/max range"),
            Wording(r"The following inconsistencies were found: [^\n]{1,600}? is inconsistent!"),
            Wording(r"ConstraintViolationError\b", loose=True),
        ),
    ),
    Family(
        "malformed_declaration",
        KIND,
        (
            Wording(
                "When `?dynamic_shapes`? is specified as a dict",
                r", its top-level keys must be the arg names (?P<expected>\[[^\]]{0,600}\]) of `?inputs`?, "
                r"but here they are (?P<given>\[[^\]]{0,600}\])",
            ),
            Wording("its top-level keys must be the arg names"),
            Wording(r"Detected mismatch between the structure of \S{1,40} and `?dynamic_shapes"),
            Wording(r"specified at `?dynamic_shapes|Expected `?dynamic_shapes`? (?:of|to be) a"),
            Wording(r"`?dynamic_shapes\S{0,200} (?:has \d{1,6} elements|is a <class)"),
            Wording(r"Unexpected (?:dynamic_shape |dimension (?:mapped to index|#\d))"),
            Wording("Failed to convert 'dynamic_axes' to 'dynamic_shapes'|The axis in dynamic_axes must be"),
            Wording("(?:Cannot (?:represent|merge)|Found) dynamic shapes? for variadic keyword argument"),
            Wording("Only increasing linear operations with integer coefficients"),
            Wording("Cannot create Dim with inconsistent|Dim name must be a valid identifier"),
            Wording(r"Expected derived (?:min|max) value of|Found different definitions Dim\("),
            Wording("for the same symbolic dimension|input integers as dynamic through named Dims"),
            Wording(
                "Some tensors that were assigned shapes were not found|Cannot assign shape to non-tensor"
            ),
            Wording(
                r"TensorSpec has \d{1,4} dims but tensor|reference unbound IntVar|shapes_spec dim \d{1,4}: "
            ),
            Wording("must also appear as a bare-IntVar slot|ShapesSpec is not supported on the legacy"),
            Wording(r"Cannot determine truth value of _Constraint|make_fx\(dynamic_shapes=\.\.\.\) requires"),
            Wording("they cannot be marked as dynamic"),
            Wording("Cannot mark 0-dimension tensors to be dynamic|(?:as input|passed) to dynamic_dim"),
            Wording(r"Unexpected item #\d{1,4} \(|Cannot associate shape|Maximum value to constrain_as_size"),
            Wording("dynamic dim can be specified equal only to|Cannot determine truth value of Constraint"),
            Wording("Shapes assigned to tensor do not match"),
            Wording("Must provide a tree_name when there might be a mismatch", loose=True),
            Wording(r"Specifying both `?Dim\.AUTO(?:/Dim\.DYNAMIC)?`? and `?Dim"),
        ),
    ),
)
