"""Cluster API's control planes, worker groups, topologies and Machines, in v1beta1 and v1beta2."""
