"""Finding near-duplicate rows. `docs/dedup.md` gives the rule and says what can be missed."""
