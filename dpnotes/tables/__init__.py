"""Users' tables in; a schema file and encoded rows out."""
