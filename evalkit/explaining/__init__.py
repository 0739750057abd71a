"""Why a run scored as it did: the documents behind a value or a difference."""
