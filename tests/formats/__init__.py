"""State folders as earlier releases left them, which every later one must open."""
