"""Changes to Python source. None is taken to be right until a trial says so."""
