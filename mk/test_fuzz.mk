# `make fuzz` is brief and repeatable. For a real search: FUZZ_FLAGS=-max_total_time=3600.

FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_FLAGS ?= -seed=1 -runs=$(FUZZ_RUNS)
FUZZ_RUNS = 100000
run-fuzzer/code: FUZZ_RUNS = 20000
run-fuzzer/elf: FUZZ_RUNS = 1500
run-fuzzer/frames: FUZZ_RUNS = 10000
run-fuzzer/table: FUZZ_RUNS = 30000

.PHONY: fuzz $(FUZZERS:%=run-fuzzer/%)
fuzz:
	@$(SANITIZER_OPTIONS) $(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=$(CLANG) \
		CFLAGS="-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link" $(FUZZERS:%=run-fuzzer/%)

$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(UNIT_SUPPORT) $(BUILD)/core.a
	$(call step,LINK)$(CC) $(CFLAGS) -fsanitize=fuzzer $^ -Wl,--as-needed $(USER_LIBS) -lcmocka -o $@

$(BUILD)/seeds/%:
	@mkdir -p $@

SEED_FLAGS = -fopenmp -Itests/programs
$(BUILD)/seeds/elf: tests/programs/openmp/region_names.c
	@mkdir -p $@
	$(call step,SEEDS)for compiler in gcc $(CLANG); do \
		$$compiler -O2 -g $(SEED_FLAGS) $< -o $@/$$(basename $$compiler) && \
		$$compiler -O2 -s $(SEED_FLAGS) $< -o $@/$$(basename $$compiler)-stripped || exit; \
	done && gcc -O2 -s $(SEED_FLAGS) -shared -fPIC -fno-plt -Wl,-soname,seed $< -o $@/library && \
	gcc -O2 $(SEED_FLAGS) -fno-pie -no-pie -fcf-protection -rdynamic \
		-Wl,-z,ibtplt,--hash-style=sysv,--no-eh-frame-hdr $< -o $@/unindexed

$(BUILD)/seeds/frames: tests/programs/binary/single_stepped.c
	@mkdir -p $@
	$(call step,SEEDS)gcc -O2 -pthread -fexceptions $< -o $@.program && \
	objcopy --dump-section .eh_frame=$@/eh $@.program && for bits in 32 64; do \
		$(CLANG) -O2 -pthread -g -gdwarf$$bits -fno-asynchronous-unwind-tables $< -o $@.program && \
		objcopy --dump-section .debug_frame=$@/debug$$bits $@.program || exit; \
	done

$(BUILD)/seeds/table:
	@mkdir -p $@ && head -c 4096 /dev/zero >$@/zeros

# What a fuzzer finds is left in $(BUILD), and its log is shown only then.
$(FUZZERS:%=run-fuzzer/%): run-fuzzer/%: $(BUILD)/fuzz_% $(BUILD)/seeds/%
	@rm -rf $<.corpus && mkdir $<.corpus
	$(call step,FUZZ,$*)$< -timeout=10 -len_control=0 -artifact_prefix=$<- $(FUZZ_FLAGS) $<.corpus \
		$(BUILD)/seeds/$* 2>$<.log || { tail -n 60 $<.log; exit 1; }
	@grep DONE $<.log
