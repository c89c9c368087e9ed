"""Speed and sample targets. Each module of `groups` has a function `rows(data)` that measures and yields its rows."""
