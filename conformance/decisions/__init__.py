"""Where may one pod go, how does each node score, and whom would it preempt? The scheduler alone."""
