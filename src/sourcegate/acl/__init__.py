"""Who may read what, with reasons. Pure: no I/O."""
