"""Hydra config groups, installed as `skinlab.conf`."""
