"""The ``i6-serialization`` command, one module for each subcommand."""
