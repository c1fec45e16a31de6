"""Values as data: how they cross from a worker, and how they are compared and shown."""
