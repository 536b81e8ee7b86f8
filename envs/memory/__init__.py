"""An assistant answers a user whose tastes have changed."""
