# A tag such as v1.2.3 gives the version; without one, the source's own stands.
VERSION ?= $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' 2>/dev/null))
TRIMPATH ?= -trimpath
DIST ?= dist
RELEASE = $(TRIMPATH) -tags NODOWNLOAD -ldflags '-s -w $(if $(VERSION),-X spine/app/cli.version=$(VERSION))'

.PHONY: install dist

# Into $(PREFIX)/bin, or else where Go installs programs.
install:
	@export CGO_ENABLED=0 $(if $(PREFIX),GOBIN="$(PREFIX)/bin"); \
	go install $(RELEASE) . && program=$$(go list -f '{{.Target}}' .) && echo "installed $$program" && \
	{ [ "$$(command -v spine)" -ef "$$program" ] || echo "to run it as 'spine', put $${program%/*} first on your PATH"; }

# One archive for each of $(PLATFORMS), and checksums.txt.
dist:
	@set -e; stage=$$(mktemp -d); trap 'rm -rf "$$stage"' EXIT; \
	for platform in $(PLATFORMS); do \
		folder="$$stage/spine_$${platform%/*}_$${platform#*/}"; \
		mkdir -p "$$folder/configs"; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build $(RELEASE) -o "$$folder/" .; \
		cp -R LICENSE README.md docs "$$folder"; \
		cp -R configs/example.spine.toml configs/plugins "$$folder/configs"; \
	done; \
	go run ./app/dist "$$stage" "$(DIST)"
