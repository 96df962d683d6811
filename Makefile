# The race detector needs a C compiler; without one the tests run all the same.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
# SQLite's translated C shares no memory with spine, and is four times slower under the race
# detector. Leave out no package that uses sync.Map: its unwatched copy could be linked for all.
UNWATCHED := modernc.org/sqlite/lib modernc.org/libc modernc.org/memory
# Go leaves testdata out of ./..., and the helpers that every package's tests share are there.
PACKAGES := ./... ./testdata/need ./testdata/pg ./testdata/wait

.PHONY: build test lint bench soak

build:
	CGO_ENABLED=0 go build -tags NODOWNLOAD -o spine .

test:
	GOFLAGS='$(shell go env GOFLAGS) $(UNWATCHED:%=-gcflags=%=-race=false)' go test $(RACE) -count=1 -timeout 15m ./...

lint:
	go vet $(PACKAGES)
	golangci-lint run --timeout 20m $(PACKAGES)
	"$$TEST_PEERS/python/bin/ruff" check .
	"$$TEST_PEERS/python/bin/mypy"
	actionlint

bench:
	go run ./app/internal/bench

soak:
	go test -count=1 -timeout 30m -v ./app/internal/e2e/soak -calls 1000000

-include *.mk
