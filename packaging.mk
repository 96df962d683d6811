# A tag such as v1.2.3 gives the version; without one, the source's own stands.
VERSION ?= $(or $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' 2>/dev/null)),$(shell sed -n 's/^var version = "\(.*\)"/\1/p' app/cli/root.go))
TRIMPATH ?= -trimpath
# Where the Homebrew formula and the Scoop manifest look for the archives.
DIST_URL ?= file://$(CURDIR)/dist
# Every build for a release or another platform takes these, so that all share Go's build cache.
RELEASE = CGO_ENABLED=0 GOFLAGS='$(shell go env GOFLAGS) $(TRIMPATH) -tags=NODOWNLOAD'

.PHONY: install dist cross platforms

# Into $(PREFIX)/bin, or else where Go installs programs.
install:
	@export $(RELEASE) $(if $(PREFIX),GOBIN="$(PREFIX)/bin"); \
	go install -ldflags '-s -w -X spine/app/cli.version=$(VERSION)' . && program=$$(go list -f '{{.Target}}' .) && echo "installed $$program" && \
	{ [ "$$(command -v spine)" -ef "$$program" ] || echo "to run it as 'spine', put $${program%/*} first on your PATH"; }

# Every platform's archive and packages, into dist/. Needs GoReleaser.
dist:
	$(RELEASE) VERSION='$(VERSION)' DIST_URL='$(DIST_URL)' goreleaser release --snapshot --clean --timeout 1h

# Checks the code and the tests of the other systems. dist builds for each.
cross:
	$(RELEASE) GOOS=windows GOARCH=amd64 go vet ./...
	$(RELEASE) GOOS=darwin GOARCH=arm64 go vet ./...

# Installs and runs what dist has built, also under qemu and Wine. Needs .ci/install.
platforms: dist
	$(RELEASE) VERSION='$(VERSION)' .ci/platforms
