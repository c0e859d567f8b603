"""A seeded sample of shapes, layouts, values, methods and interfaces, each beside its peers."""
