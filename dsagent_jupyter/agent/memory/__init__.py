"""How what a project remembers is found and told."""
