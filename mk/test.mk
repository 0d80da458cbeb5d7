# Debian's Python modules belong to this interpreter, which may not be the first on PATH.
PYTHON ?= /usr/bin/python3
PYTEST = OMPBPF_BUILD=$(BUILD) $(PYTHON) -m pytest

UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/test_*.c))
TEST_TOOLS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
UNIT_SUPPORT = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/support/*.c))

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(UNIT_SUPPORT) $(BUILD)/core.a
	$(call step,LINK)$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--as-needed $(USER_LIBS) -lcmocka -o $@

.PHONY: test unit e2e

# One after the other even with -j: the end-to-end tests need the CPUs to themselves.
test: all unit
	@$(MAKE) --no-print-directory e2e

unit: all $(UNIT_TESTS)
	@failed=; for test in $(UNIT_TESTS); do $$test || failed="$$failed $$test"; done; \
	[ -z "$$failed" ] || { echo "failed:$$failed" >&2; exit 1; }

e2e: all $(TEST_TOOLS)
	@$(PYTEST) $(PYTEST_FLAGS)
