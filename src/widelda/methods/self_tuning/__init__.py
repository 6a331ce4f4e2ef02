"""The self-tuning classifier: its candidate rules, and their average."""
