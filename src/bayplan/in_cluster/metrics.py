"""What /metrics shows, beside the process's own figures."""

from prometheus_client import Counter, Gauge, Histogram

LEADER = Gauge("bayplan_leader", "1 while this replica may write.")
CACHE_CURRENT = Gauge("bayplan_cache_current", "1 while a cache is following the API server.", ["resource"])
CACHE_OBJECTS = Gauge("bayplan_cache_objects", "Objects in a cache.", ["resource"])
LISTS = Counter("bayplan_lists", "Full lists: one at the start, and one for each expired watch.", ["resource"])
QUEUE_DEPTH = Gauge("bayplan_queue_depth", "Objects that wait to be looked at now.", ["duty"])
RECONCILES = Counter("bayplan_reconciles", "Looks at one object, by result.", ["duty", "result"])
LATENCY = Histogram("bayplan_reconcile_seconds", "From when a look was due until it was over.", ["duty"])
WRITES = Counter("bayplan_writes", "Writes, by result: ok, dry-run or the HTTP status.", ["resource", "result"])
EVENTS = Counter("bayplan_events", "Events raised.", ["reason"])
ADMISSIONS = Counter("bayplan_admissions", "Pods seen at admission, by result.", ["result"])
