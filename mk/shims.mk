# The shims run inside the target: they link libc alone, and take no sanitizer from CFLAGS.
SHIM_CFLAGS ?= -O2 -g -flto
# omp-tools.h is among clang's own headers, which must not hide gcc's.
OMPT_INCLUDE := -idirafter $(shell $(CLANG) -print-resource-dir 2>/dev/null)/include
# OMPT and libc dictate the parameters of callbacks and wrappers.
SHIM_FLAGS = -std=gnu11 -D_GNU_SOURCE -I. $(OMPT_INCLUDE) -fPIC -fvisibility=hidden -fno-plt \
	$(WARNINGS) -Wno-unused-parameter
# libomp closes a tool that its threads may still call, and lazy binding would enter the loader.
SHIM_LDFLAGS = -shared -Wl,-z,nodelete,-z,now,-z,relro,-z,defs

shim_objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
SHIM_COMMON = $(call shim_objects,$(filter-out ompt-shim/plain.c,$(wildcard ompt-shim/*.c)))
SHIMS = $(BUILD)/libompbpf.so

all: $(SHIMS)

$(BUILD)/ompt-shim/%.o: ompt-shim/%.c
	@mkdir -p $(@D)
	$(call step,CC,$<)$(CC) $(SHIM_FLAGS) $(SHIM_CFLAGS) -MD -MP -c $< -o $@

$(BUILD)/libompbpf.so: $(SHIM_COMMON) $(BUILD)/ompt-shim/plain.o
	$(call step,LINK)$(CC) $(SHIM_CFLAGS) $(SHIM_LDFLAGS) $^ -o $@

tidy/ompt-shim/%: TIDY_FLAGS = $(SHIM_FLAGS)

$(BUILD)/tests/unit/test_table: $(BUILD)/tests/unit/test_table.o $(SHIM_COMMON)
	$(call step,LINK)$(CC) $(CFLAGS) $(LDFLAGS) $(filter-out %/tool.o,$^) -lcmocka -o $@
