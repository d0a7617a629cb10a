"""What a change leaves for a later rollout, drain or outage to find. Each is told once, by the step that sets it."""
