"""Why a call fitted no cached graph."""
