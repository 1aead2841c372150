# Traces, and profiles from end to end.
