"""Work on a session that runs only when it is asked for, such as advice, variants and sweeps."""
