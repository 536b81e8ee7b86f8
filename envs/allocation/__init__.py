"""Two seats pick from a menu of points for themselves and for each other."""
