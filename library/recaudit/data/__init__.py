"""The inputs once they are read: a snapshot, profiles and lists, on one numbering."""
