"""The tables that instruments and pipelines write: a description of each, and its use."""
