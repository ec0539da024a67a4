"""Whether an installation works, and a report of that for whoever can mend it."""
