# The scripts and styles of the SVG and HTML outputs become C string literals, for #include.
ASSETS = $(patsubst user/output/%,$(BUILD)/generated/%.inc,$(wildcard user/output/assets/*))

$(BUILD)/generated/assets/%.inc: user/output/assets/%
	@mkdir -p $(@D)
	$(call step,EMBED,$<)od -An -v -tx1 $< | sed 's/ /\\x/g; s/.*/"&"/' >$@

$(BUILD)/user/output/flamegraph.o $(BUILD)/user/output/html.o: | $(ASSETS)

# NODE_PATH lets Debian's ESLint run on a Node.js from elsewhere.
.PHONY: eslint
lint: eslint
eslint:
	$(call step,ESLINT,JS)NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint -f unix user/output/assets
