"""Results in words, pages and JSON. Nothing here fits, tests or decides."""
