# `make bench BENCH_FLAGS="barrier -n 3"` runs one row, three times; BENCH_FLAGS=--help lists them.

.PHONY: bench
bench: all $(TEST_TOOLS)
	@OMPBPF_BUILD=$(BUILD) $(PYTHON) tests/bench/bench.py $(BENCH_FLAGS)
