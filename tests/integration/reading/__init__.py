"""Reading a real control plane, and snapshots of it, under the role that is shipped."""
