"""K-medians and k-medoids, which minimise plain distances and so resist outliers."""
