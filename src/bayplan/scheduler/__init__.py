"""kube-scheduler 1.34: the scheduling cycle, the queue, preemption, and one module per plugin."""
