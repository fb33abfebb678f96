"""Histories of demand."""
