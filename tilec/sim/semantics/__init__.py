"""What each op does. Every module here is imported, and registers its ops with `@executes`."""
