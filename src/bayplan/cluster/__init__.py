"""The state of a cluster: node columns, pods and their indexes. Cheap to fork."""
