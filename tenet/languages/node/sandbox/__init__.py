"""Code that runs in the sandbox. It imports nothing from Tenet, and its Python is 3.8."""
