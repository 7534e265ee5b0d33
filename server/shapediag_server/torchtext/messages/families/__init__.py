"""The families of error messages, one module for each kind of finding."""

from shapediag_server.torchtext.messages.families import (
    constraint_violation,
    data_dependent,
    division_by_zero,
    not_shape,
    operator_checks,
    recompile,
    runtime_assert,
    shape_mismatch,
    specialization,
    symbolic_unsupported,
    unknown_symbol,
)

FAMILIES = (
    *unknown_symbol.FAMILIES,
    *division_by_zero.FAMILIES,
    *data_dependent.FAMILIES,
    *constraint_violation.FAMILIES,
    *runtime_assert.FAMILIES,
    *symbolic_unsupported.FAMILIES,
    *shape_mismatch.FAMILIES,
    *operator_checks.FAMILIES,
    *specialization.FAMILIES,
    *recompile.FAMILIES,
    *not_shape.FAMILIES,
)
ORDINARY = not_shape.ORDINARY
IN_SIZE_CODE = symbolic_unsupported.IN_SIZE_CODE
BY_SLUG = {family.slug: family for family in FAMILIES}
