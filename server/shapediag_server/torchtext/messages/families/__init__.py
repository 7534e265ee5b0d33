"""The families of error messages, in a module for each kind of finding, and a few that span kinds."""

from shapediag_server.torchtext.messages.families import (
    constraint_violation,
    converters,
    data_dependent,
    division_by_zero,
    not_shape,
    operator_checks,
    recompile,
    runtime_assert,
    shape_mismatch,
    specialization,
    symbolic_terms,
    symbolic_unsupported,
    unknown,
    unknown_symbol,
)

FAMILIES = (
    *unknown_symbol.FAMILIES,
    *division_by_zero.FAMILIES,
    *data_dependent.FAMILIES,
    *constraint_violation.FAMILIES,
    *runtime_assert.FAMILIES,
    *converters.FAMILIES,
    *symbolic_unsupported.FAMILIES,
    *shape_mismatch.FAMILIES,
    *operator_checks.FAMILIES,
    *specialization.FAMILIES,
    *recompile.FAMILIES,
    *not_shape.FAMILIES,
    *unknown.FAMILIES,
    *symbolic_terms.FAMILIES,
)
ORDINARY = not_shape.ORDINARY
IN_SIZE_CODE = symbolic_unsupported.IN_SIZE_CODE
BY_SLUG = {family.slug: family for family in FAMILIES}
