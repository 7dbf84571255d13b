TOOLS   ?= tallyseal cost-sentinel zambo-receipts
PREFIX  ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GOOS    ?= $(shell go env GOOS)
GOARCH  ?= $(shell go env GOARCH)
BIN     ?= bin

EXE     = $(if $(filter windows,$(GOOS)),.exe)
BUILD   = go build -trimpath -o $(BIN)/$*$(EXE)
LINK    = -s -w -X main.version=$(VERSION)
# A static link makes every start faster, but not every system has a static C library.
STATIC  = $(shell [ $(GOOS) = linux ] && [ "$$(go env CGO_ENABLED)" = 1 ] && \
	echo 'int main(){}' | $$(go env CC) -static -xc - -o /dev/null 2>/dev/null && \
	echo -linkmode external -extldflags -static)
PACKAGE = $*_$(VERSION)_$(GOOS)_$(GOARCH)
SHA256  = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

.PHONY: build demo install dist test test-fleet test-browser test-hermes lint bench prices

build: $(TOOLS:%=build-%)

build-%:
	CGO_ENABLED=0 $(BUILD) -ldflags '$(LINK)' ./$*

build-cost-sentinel build-zambo-receipts: build-%:
	$(BUILD) -tags osusergo,netgo,sqlite_omit_load_extension,checker -ldflags '$(LINK) $(STATIC)' ./$*

# zambo-receipts embeds its own verifier, compiled to WebAssembly, for the checker page.
# Without inlining (-l) the page is an eighth smaller.
CHECKER = zambo-receipts/internal/checker
build-zambo-receipts: $(CHECKER)/build/verifier.wasm.gz

$(CHECKER)/build/verifier.wasm.gz: zambo-receipts/go.mod \
		$(wildcard $(patsubst %,zambo-receipts/internal/%/*,checker/wasm receipt aer1 rawjson display))
	GOOS=js GOARCH=wasm CGO_ENABLED=0 go build -trimpath -gcflags all=-l -ldflags '-s -w' \
		-o $(basename $@) ./$(CHECKER)/wasm
	cat "$$(go env GOROOT)/lib/wasm/wasm_exec.js" > $(@D)/wasm_exec.js
	gzip -9nf $(basename $@)

demo: build
	@for tool in $(TOOLS); do printf '\n===== %s =====\n' $$tool; \
		PATH="$(CURDIR)/bin:$$PATH" sh $$tool/examples/demo.sh || exit; done

install: build
	mkdir -p "$(PREFIX)/bin"
	install -m 755 $(TOOLS:%=$(BIN)/%$(EXE)) "$(PREFIX)/bin"

dist: $(TOOLS:%=dist-%)
	cd dist && $(SHA256) *.tar.gz > SHA256SUMS

dist-%:
	$(MAKE) build-$* BIN=dist/$(PACKAGE)
	cp -R $*/README.md $*/CHANGELOG.md $*/docs $*/examples dist/$(PACKAGE)
	tar -C dist -czf dist/$(PACKAGE).tar.gz $(PACKAGE)
	rm -r dist/$(PACKAGE)

# Tests run the binaries, which Go's test cache cannot see: hence -count=1.
test: build
	go test -count=1 work

test-fleet: build
	go test -count=1 -tags fleet ./cost-sentinel/...

test-browser: build
	sh cost-sentinel/browsertest/run.sh
	sh zambo-receipts/browsertest/run.sh

test-hermes: build
	go test -count=1 -p 1 -timeout 30m -tags hermes -run RealHermes -v $(TOOLS:%=./%/plugin)

# golangci-lint caches findings with the paths of the checkout that made them, so checkouts must not share a cache.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.golangci_cache

# mypy reads each adapter as `install` lays it out, with the bridge beside it.
lint: build
	golangci-lint run --build-tags fleet,hermes $(TOOLS:%=./%/...) ./shared/...
	GOOS=js GOARCH=wasm golangci-lint run ./$(CHECKER)/wasm
	ruff check .
	ruff format --check .
	home=$$(mktemp -d) && trap 'rm -r "$$home"' EXIT && for tool in $(TOOLS); do \
		HERMES_HOME=$$home bin/$$tool install >/dev/null && mv $$home/plugins/$$tool $$home/adapter && \
		mypy $$home/adapter && rm -r $$home/adapter || exit; done

bench: build
	go test -p 1 -run '^$$' -bench . -benchtime 1x -timeout 60m -v $(TOOLS:%=./%/bench) $(TOOLS:%=./%/plugin)

prices:
	go generate ./cost-sentinel/internal/price
