"""Recipes, papers and benchmarks, installed as `skinlab.experiments`."""
