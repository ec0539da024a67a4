"""The screening station: its records, the work at the microscope, and its web page."""
