# Only where the kernel lets no ordinary user take samples.
SUDO = $(shell $(BUILD)/ompbpf doctor >/dev/null || echo sudo)

$(BUILD)/examples/%: examples/%.c
	@mkdir -p $(@D)
	$(call step,CC,$<)$(CLANG) -O2 -g -fopenmp $(WARNINGS) $< -lm -o $@

.PHONY: demo
demo: all $(BUILD)/examples/stars
	$(SUDO) $(BUILD)/ompbpf record -- $(BUILD)/examples/stars
	$(BUILD)/ompbpf report
	$(BUILD)/ompbpf flamegraph -o stars.svg
