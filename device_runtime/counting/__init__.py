"""From counts to a result: intervals, error rates and outcomes. No pixels and no words."""
