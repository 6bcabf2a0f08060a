"""The Python side of Troupe's bridge to Gymnasium."""
