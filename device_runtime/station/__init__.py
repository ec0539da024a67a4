"""The screening station: the work at the microscope, and its web application."""
