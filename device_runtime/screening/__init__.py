"""Screen one field or one slide's files, with checks of quality and for repeated cells."""
