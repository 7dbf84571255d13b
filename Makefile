TOOLS   ?= tallyseal cost-sentinel zambo-receipts
PREFIX  ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GOOS    ?= $(shell go env GOOS)
GOARCH  ?= $(shell go env GOARCH)
BIN     ?= bin

EXE    = $(if $(filter windows,$(GOOS)),.exe)
BUILD  = go build -trimpath -o $(BIN)/$*$(EXE)
LINK   = -s -w -X main.version=$(VERSION)
# A static link saves about a millisecond at every start; not every system has a static C library.
STATIC = $(shell [ "$(GOOS)" = linux ] && [ "$$(go env CGO_ENABLED)" = 1 ] && \
	echo 'int main(){}' | $$(go env CC) -static -xc - -o /dev/null 2>/dev/null && echo -linkmode external -extldflags -static)

.PHONY: build
build: $(TOOLS:%=build-%)

build-%:
	CGO_ENABLED=0 $(BUILD) -ldflags '$(LINK)' ./$*

build-cost-sentinel: build-%:
	$(BUILD) -tags osusergo,netgo,sqlite_omit_load_extension -ldflags '$(LINK) $(STATIC)' ./$*
