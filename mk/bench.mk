# `make bench BENCH_FLAGS="barrier -n 3"` runs one row, three times; BENCH_FLAGS=--help lists them.

$(BUILD)/ompbpf-wide-team: WRAPPED = ticks_add
$(BUILD)/ompbpf-wide-team: $(BUILD)/tests/bench/wide_team.o
$(BUILD)/ompbpf-wide-perf-team: WRAPPED = tasks_hear
$(BUILD)/ompbpf-wide-perf-team: $(BUILD)/tests/bench/wide_perf_team.o
WIDE_TEAMS = $(BUILD)/ompbpf-wide-team $(BUILD)/ompbpf-wide-perf-team
$(WIDE_TEAMS): $(CLI_OBJECTS) $(BUILD)/core.a
	$(call step,LINK)$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(BUILD)/core.a \
		-Wl,--wrap=$(WRAPPED),--as-needed $(USER_LIBS) -o $@

.PHONY: bench
bench: all $(WIDE_TEAMS) $(BUILD)/tests/tools/rank_profiles deps/unpacked/lightgbm \
		deps/unpacked/lammps
	@OMPBPF_BUILD=$(BUILD) $(PYTHON) tests/bench/bench.py $(BENCH_FLAGS)

# `make casebook CASEBOOK_FLAGS="lock -c gcc"` runs one folder's cases; --help lists the options.
.PHONY: casebook
casebook: all
	@OMPBPF_BUILD=$(BUILD) $(PYTHON) tests/casebook/casebook.py $(CASEBOOK_FLAGS)
