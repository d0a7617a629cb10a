"""Steps, the virtual clock, and the hooks that platforms use."""
