# The shims run inside the target: they link libc alone, and take no sanitizer from CFLAGS.
SHIM_CFLAGS ?= -O2 -g -flto=auto -fno-tree-vectorize -falign-functions=64
# omp-tools.h is among clang's own headers, which must not hide gcc's.
OMPT_INCLUDE := -idirafter $(shell $(CLANG) -print-resource-dir 2>/dev/null)/include
# OMPT and libc dictate the parameters of callbacks and wrappers.
SHIM_FLAGS = -std=gnu11 -D_GNU_SOURCE -I. $(ARCH_INCLUDES) $(OMPT_INCLUDE) -fPIC \
	-include ompt-shim/old_glibc.h -fvisibility=hidden -fno-plt \
	-fno-delete-null-pointer-checks $(WARNINGS) -Wno-unused-parameter
# libomp closes a tool that its threads may still call, and lazy binding would enter the loader.
SHIM_LDFLAGS = -shared -Wl,-z,nodelete,-z,now,-z,relro,-z,defs,-z,separate-code
# The start files' code has no unwind tables, so a sample in it would have no callers.
SHIM_LDFLAGS += -nostartfiles
# Symbol versions are given in assembly, which link-time optimization puts in its first partition.
SHIM_LDFLAGS += --param=lto-partitions=1
# Before glibc 2.34 these held part of libc.
SHIM_LIBS = -Wl,--no-as-needed -l:libdl.so.2 -l:libpthread.so.0

shim_objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
SHIM_COMMON = $(call shim_objects,$(filter-out ompt-shim/plain.c,$(wildcard ompt-shim/*.c)))
SHIM_LOCKS = $(call shim_objects,$(call sources_in,ompt-shim/locks ompt-shim/$(ARCH)))
SHIM_VERSIONS = ompt-shim/locks/versions.map
SHIMS = $(BUILD)/libompbpf.so $(BUILD)/libompbpf-locks.so

all: $(SHIMS)

$(BUILD)/ompt-shim/%.o: ompt-shim/%.c
	@mkdir -p $(@D)
	$(call step,CC,$<)$(CC) $(SHIM_FLAGS) $(SHIM_CFLAGS) -MD -MP -c $< -o $@

$(BUILD)/libompbpf.so: $(SHIM_COMMON) $(BUILD)/ompt-shim/plain.o
	$(call step,LINK)$(CC) $(SHIM_CFLAGS) $(SHIM_LDFLAGS) $^ $(SHIM_LIBS) -o $@

# Link-time optimization cannot see the symbol versions that this file gives in assembly.
$(BUILD)/ompt-shim/locks/condition.o: override SHIM_CFLAGS += -fno-lto

$(BUILD)/libompbpf-locks.so: $(SHIM_COMMON) $(SHIM_LOCKS) $(SHIM_VERSIONS)
	$(call step,LINK)$(CC) $(SHIM_CFLAGS) $(SHIM_LDFLAGS) \
		-Wl,-z,initfirst,--version-script=$(SHIM_VERSIONS) $(filter %.o,$^) $(SHIM_LIBS) -o $@

tidy/ompt-shim/%: TIDY_FLAGS = $(SHIM_FLAGS)
tidy/ompt-shim/%: WARNINGS += -Wno-unused-parameter
tidy/tests/bench/%: TIDY_FLAGS = -fopenmp -D_GNU_SOURCE -Itests/programs

$(BUILD)/tests/unit/shim/test_table: $(BUILD)/tests/unit/shim/test_table.o $(SHIM_COMMON)
	$(call step,LINK)$(CC) $(CFLAGS) $(LDFLAGS) $(filter-out %/tool.o,$^) -lcmocka -o $@
