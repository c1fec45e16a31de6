"""Help with writing a bank: a first draft from the reference, and a schema for editors."""
