"""How torch spells things. It needs only the standard library, so the recorder and the analysis share it."""
