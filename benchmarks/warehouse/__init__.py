"""A PostgreSQL warehouse of 2,000 tables, with questions about it."""
