"""Whether the API server admits a pod, a Deployment or a claim, under generated rules."""
