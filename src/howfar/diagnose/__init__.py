"""Is this distance any good, and which is better?"""
