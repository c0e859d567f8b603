"""Learning how to turn a user's table or documents into rows worth clustering, and doing it."""
