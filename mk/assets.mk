# The scripts and styles of the SVG and HTML outputs become C string literals, for #include.
ASSETS = $(patsubst user/export/%,$(BUILD)/generated/%.inc,$(wildcard user/export/assets/*))

$(BUILD)/generated/assets/%.inc: user/export/assets/%
	@mkdir -p $(@D)
	$(call step,EMBED,$<)od -An -v -tx1 $< | sed 's/ /\\x/g; s/.*/"&"/' >$@

$(BUILD)/user/export/flamegraph.o $(BUILD)/user/export/html/html.o: | $(ASSETS)

# NODE_PATH lets Debian's ESLint run on a Node.js from elsewhere.
.PHONY: eslint
lint: eslint
eslint:
	$(call step,ESLINT,JS)NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint -f unix user/export/assets
