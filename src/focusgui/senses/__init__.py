"""What is measured straight from words, screens, sounds and clips. All of it is frozen and general."""
