"""eksctl's ClusterConfig, as a cluster and as a change."""
