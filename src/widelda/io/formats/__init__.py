"""One module a file format.

Each has `read_table(path, request)`, and `read_sheet(path, request)` if it can be a sheet.
"""
