"""EKS Anywhere's cluster spec: the groups that it describes, and the edits that upstream refuses."""
