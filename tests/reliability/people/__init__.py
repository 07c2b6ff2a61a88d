"""Simulated people, and the check that no ask is approved without their consent. Run `make people`.

cast.py makes the people and their config, moves.py lists what they do, themes.py varies the mix,
consent.py holds the invariant, and search.py plays many asks.
"""
