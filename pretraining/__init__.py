"""Generated pages and goals, and the script that trains the starter adapter on them."""
