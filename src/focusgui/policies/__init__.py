"""A backbone and a method as a policy, and opening one from options."""
