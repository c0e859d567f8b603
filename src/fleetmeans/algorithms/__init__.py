"""The driver and the seedings. They see rows only through `data.interface`."""
