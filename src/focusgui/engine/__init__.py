"""Encode each step once; train and decode on its suffix. Written once for all backbones."""
