# The BPF programs, and the skeleton through which sampler/bpf/ loads them.
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 -I. $(ARCH_INCLUDES)
# clang 21 warns about libbpf's BPF_CORE_READ of a const struct.
BPF_FLAGS += -Wno-unknown-warning-option -Wno-default-const-init-var-unsafe
SKELETON = $(BUILD)/generated/profiler.skel.h

$(BUILD)/bpf/profiler.bpf.o: bpf/profiler.bpf.c
	@mkdir -p $(@D)
	$(call step,BPF,$<)$(CLANG) $(BPF_FLAGS) -O2 -g -fdebug-prefix-map="$(CURDIR)"=. \
		$(WARNINGS) -MD -MP -c $< -o $@

# Linking drops the DWARF and keeps the BTF.
$(SKELETON): $(BUILD)/bpf/profiler.bpf.o
	@mkdir -p $(@D)
	$(call step,SKEL)$(BPFTOOL) gen object $(BUILD)/bpf/profiler.o $<
	@$(BPFTOOL) gen skeleton $(BUILD)/bpf/profiler.o name profiler > $@

$(BUILD)/user/sampler/bpf/programs.o: $(SKELETON)
