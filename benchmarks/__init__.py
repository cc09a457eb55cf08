"""Speed and memory, each beside a peer in the same run. `bench_NAME.py` has a `main()`."""
