"""Reading and validating users' files, and the error that users see."""
