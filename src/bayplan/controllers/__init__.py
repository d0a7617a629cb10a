"""Admission and the controllers of kube-controller-manager that bear on placement."""
