"""Plain SQL, applied in order and never edited once released."""
