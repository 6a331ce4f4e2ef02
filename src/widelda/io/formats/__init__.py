"""One module a file format.

Each has `read_table(path, request)`, and those that can describe samples `read_sheet(path, wanted)`.
"""
