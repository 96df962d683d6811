# The race detector needs a C compiler; without one the tests run all the same.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
# Go leaves testdata out of ./..., and the helpers that every package's tests share are there.
PACKAGES := ./... ./testdata/need ./testdata/pg ./testdata/wait

.PHONY: build test lint cross bench soak

build:
	CGO_ENABLED=0 go build -tags NODOWNLOAD -o spine .

test:
	go test $(RACE) -count=1 -timeout 15m ./...

lint:
	go vet $(PACKAGES)
	golangci-lint run --timeout 20m $(PACKAGES)
	"$$TEST_PEERS/python/bin/ruff" check .
	"$$TEST_PEERS/python/bin/mypy"
	actionlint

cross:
	@for platform in $(PLATFORMS); do \
		echo "build and vet $$platform"; \
		export CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		go build -o /dev/null . && go vet ./... || exit 1; \
	done

bench:
	go run ./app/internal/bench

soak:
	go test -count=1 -timeout 30m -v ./app/internal/e2e/soak -calls 1000000

-include *.mk
