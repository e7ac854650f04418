"""The run loop and the recorder."""
