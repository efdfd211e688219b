"""`council eval`: whether a council answers better than simpler ways of asking."""
