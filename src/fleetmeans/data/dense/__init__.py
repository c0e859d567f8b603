"""Dense rows in memory, on the CPU."""
