"""The self-tuning classifier: its transform, its candidate rules, and their average."""
