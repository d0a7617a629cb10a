"""Volume attachment and budgets, judged by the real controllers."""
