BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(shell command -v bpftool || echo /usr/sbin/bpftool)
CFLAGS ?= -O2 -g
# A newer compiler's warnings must not stop a user's build. .ci/run sets WERROR.
WARNINGS = -Wall -Wextra $(if $(WERROR),-Werror)

# A folder that is named for an architecture is built for that one alone. Each such folder has
# headers of the same names, arch_*.h, which other files include without naming the folder.
ARCHITECTURES = x86_64
ARCH ?= $(shell uname -m)
ARCH_INCLUDES := $(addprefix -iquote ,$(wildcard */$(ARCH) user/*/$(ARCH)))
OTHER_FOLDERS = $(foreach other,$(filter-out $(ARCH),$(ARCHITECTURES)),-name $(other) -prune -o)
sources_in = $(sort $(shell find $(1) $(OTHER_FOLDERS) -name '*.c' -print))

PACKAGES = glib-2.0 libbpf libdw libelf sqlite3 liblzma libzstd jansson zlib ncursesw
PACKAGE_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null))
USER_FLAGS = -std=gnu11 -D_GNU_SOURCE -Iuser -I. $(ARCH_INCLUDES) -isystem $(BUILD)/generated \
	$(PACKAGE_FLAGS)
# Debian 12's GLib lacks the replacements for what later ones deprecate.
USER_FLAGS += -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74
USER_LIBS := $(shell pkg-config --libs $(PACKAGES) 2>/dev/null) -lZydis -lstdc++ -lm -pthread

CLI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(call sources_in,user/cli))
CORE_OBJECTS := $(filter-out $(CLI_OBJECTS),$(patsubst %.c,$(BUILD)/%.o,$(call sources_in,user)))

# A recipe that starts with $(call step,WHAT[,ON]) prints one short line, or the command with V=1.
step = $(if $(V),,@printf '  %-7s %s\n' $(1) $(or $(2),$@); )

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/ompbpf

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(call step,CC,$<)$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) $(WARNINGS) -MD -MP -c $< -o $@

$(BUILD)/core.a: $(CORE_OBJECTS)
	$(call step,AR)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/ompbpf: $(CLI_OBJECTS) $(BUILD)/core.a
	$(call step,LINK)$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--as-needed $(USER_LIBS) -o $@

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
