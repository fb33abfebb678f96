"""Slurm's records of jobs."""
