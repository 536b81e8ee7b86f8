"""What a study is declared with: its design, episodes and measures. Nothing here runs anything."""
