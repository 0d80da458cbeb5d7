PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*OMPBPF_VERSION "\(.*\)"/\1/p' user/base/version.h)

# MODE:SOURCE:PLACE. ompbpf looks for its shims in ../lib/ompbpf.
INSTALLED = 755:$(BUILD)/ompbpf:bin/ompbpf \
	$(foreach shim,$(SHIMS),644:$(shim):lib/ompbpf/$(notdir $(shim))) \
	644:$(BUILD)/ompbpf.1:share/man/man1/ompbpf.1 \
	644:packaging/completion.bash:share/bash-completion/completions/ompbpf \
	644:packaging/completion.zsh:share/zsh/site-functions/_ompbpf \
	$(foreach page,$(DOCUMENTS),644:$(page):share/doc/ompbpf/$(page))
DOCUMENTS = README.md CHANGELOG.md $(shell find docs examples -type f)
OWN_FOLDERS = lib/ompbpf share/doc/ompbpf

field = $(word $(2),$(subst :, ,$(1)))
installed = "$(DESTDIR)$(PREFIX)/$(1)"

define install_file
$(call step,INSTALL,$(call installed,$(3)))install -D -m $(1) $(2) $(call installed,$(3))

endef

all: $(BUILD)/ompbpf.1

$(BUILD)/ompbpf.1: $(BUILD)/ompbpf packaging/ompbpf.1.in packaging/help-to-man.awk
	$(call step,MAN)packaging/make-man-page $< >$@

.PHONY: install uninstall dist deb portable
install: all
	$(foreach file,$(INSTALLED), \
		$(call install_file,$(call field,$(file),1),$(call field,$(file),2),$(call field,$(file),3)))

uninstall:
	$(call step,REMOVE,$(call installed,))rm -f \
		$(foreach file,$(INSTALLED),$(call installed,$(call field,$(file),3)))
	@find $(foreach folder,$(OWN_FOLDERS),$(call installed,$(folder))) \
		-type d -empty -delete 2>/dev/null || true

# Of the last commit, not of the work tree.
dist: TARBALL = $(BUILD)/ompbpf-$(VERSION).tar.gz
dist:
	@mkdir -p $(BUILD)
	$(call step,TAR,$(TARBALL))git archive --prefix=ompbpf-$(VERSION)/ -o $(TARBALL) HEAD

deb: PACKAGE = $(BUILD)/ompbpf_$(VERSION)_$(shell dpkg --print-architecture).deb
deb: all
	@rm -rf $(BUILD)/deb
	@$(MAKE) --no-print-directory install PREFIX=/usr DESTDIR=$(BUILD)/deb >/dev/null
	$(call step,DEB,$(PACKAGE))packaging/make-deb $(BUILD)/deb $(PACKAGE)

$(BUILD)/launcher: packaging/launcher.c
	$(call step,CC,$<)$(CC) $(CFLAGS) $(WARNINGS) -static $< -o $@

portable: NAME = ompbpf-$(VERSION)-$(ARCH)
portable: all $(BUILD)/launcher
	@rm -rf $(BUILD)/$(NAME)
	@$(MAKE) --no-print-directory install PREFIX= DESTDIR=$(BUILD)/$(NAME) >/dev/null
	$(call step,TAR,$(BUILD)/$(NAME).tar.gz)packaging/make-portable $(BUILD)/$(NAME) \
		$(BUILD)/launcher $(BUILD)/$(NAME).tar.gz
