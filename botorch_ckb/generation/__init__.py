"""Candidate generation: from a problem and its trial history to the next points."""
