"""Reading users' tables, records and Python files. Nothing here knows any study."""
