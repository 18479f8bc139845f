"""What training minimises, for each kind of head."""
