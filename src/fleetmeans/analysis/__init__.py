"""What is built on clusterings: choosing k, near-duplicates and the report."""
