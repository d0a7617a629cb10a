"""The compiled loop that chooses nodes for a run of like pods. It changes the speed, and never an answer."""
