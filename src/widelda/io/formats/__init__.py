"""One module a file format. Each has `read_table(path, request)`."""
