"""A clustering as one HTML page. `docs/report.md` says what it shows."""
