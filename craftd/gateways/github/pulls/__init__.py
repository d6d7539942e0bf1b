"""Pull requests: deliver work to them, follow them, bring their review back, and merge them."""
