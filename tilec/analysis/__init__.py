"""Analyses. They read the IR and never change it."""
