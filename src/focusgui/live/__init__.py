"""The run loop, the recorder, and models over HTTP."""
