"""Messages that are known, but that do not show whether sizes are the cause."""

from shapediag_server.torchtext.messages.families.family import Family, Wording

FAMILIES = (
    Family(
        "view_is_its_base",
        "unknown",
        (Wording("View operation returned a tensor that is the same as the input base tensor"),),
        text_only=True,
    ),
)
