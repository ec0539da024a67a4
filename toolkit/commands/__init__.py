"""One module for each `smearkit` command, imported only when it runs."""
