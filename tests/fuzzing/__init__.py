"""Damaged input of each kind, taken as far as it will go.

A trial takes a `random.Random`, and may raise `wg.Error` and nothing else.
"""
