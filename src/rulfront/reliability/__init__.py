"""Decisions from ages and outcomes alone.

An array whose first axis is [1 + draws] has the estimate first, then draws from the posterior, which give its range.
"""
