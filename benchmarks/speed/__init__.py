"""One module per topic, each with `generate_timings()`."""
