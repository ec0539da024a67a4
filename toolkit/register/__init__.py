"""What an office makes of the records: counts, a workbook, and a file for DHIS2."""
