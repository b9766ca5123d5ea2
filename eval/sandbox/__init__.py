"""What every built-in's script shares. Python 3.8, standard library only."""
