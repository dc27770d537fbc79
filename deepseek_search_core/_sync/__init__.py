"""Keeping a store in line with a loader's inputs."""
