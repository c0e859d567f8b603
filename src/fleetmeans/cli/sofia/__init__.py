"""`fleetmeans sofia`, which stands in for sofia-kmeans. Only `flags` is imported before it runs."""
