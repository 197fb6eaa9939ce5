"""How close predictions come to people, and corrections that bring them closer."""
