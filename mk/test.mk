# Debian's Python modules belong to this interpreter, which may not be the first on PATH.
PYTHON ?= /usr/bin/python3
PYTEST = OMPBPF_BUILD=$(BUILD) $(PYTHON) -m pytest
PYTEST_IN_PAIRS = $(PYTEST) tests/e2e --numprocesses 2

UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/test_*.c))
TEST_TOOLS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
UNIT_SUPPORT = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/support/*.c))

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(UNIT_SUPPORT) $(BUILD)/core.a
	$(call step,LINK)$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--as-needed $(USER_LIBS) -lcmocka -o $@

.PHONY: test unit e2e

# One after the other even with -j: the end-to-end tests need the CPUs to themselves.
test: all unit
	@$(MAKE) --no-print-directory e2e

# $(call run_unit_tests,TESTS,HOW MANY AT ONCE). Each one's output is printed in one piece.
run_unit_tests = echo $(1) | xargs -n 1 -P $(2) sh -c \
	'output=$$($$0 2>&1); status=$$?; printf "%s\n" "$$output"; \
	[ $$status = 0 ] || { echo "failed: $$0" >&2; exit 1; }'
SAMPLER_TESTS = $(filter $(BUILD)/tests/unit/sampler/%,$(UNIT_TESTS))

# The sampler's tests take real samples, so they get the CPUs to themselves.
unit: all $(UNIT_TESTS)
	@$(call run_unit_tests,$(filter-out $(SAMPLER_TESTS),$(UNIT_TESTS)),2); status=$$?; \
	$(call run_unit_tests,$(SAMPLER_TESTS),1) && exit $$status

# A test of shares needs the CPUs to itself, so all else is done first, two at a time.
# A program that does not compile fails again, in its test.
e2e: all $(TEST_TOOLS)
ifdef PYTEST_FLAGS
	@$(PYTEST) $(PYTEST_FLAGS)
else
	$(call step,CC,tests/programs)$(PYTEST_IN_PAIRS) -m "not any_load" --compile-only \
		>/dev/null || :
	@$(PYTEST_IN_PAIRS) --dist loadfile -m any_load; status=$$?; \
	$(PYTEST) -m "not any_load" && exit $$status
endif
