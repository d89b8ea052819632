TOOLS := .cache/tools/bin
FUZZTIME ?= 10s

# The linter caches findings with their absolute paths, so clones must not share its cache.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint

.PHONY: build demo test lint fuzz bench clean

# Static programs in bin/.
build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/...

# Three masters, a relay and agents on loopback: a job, the leader's death, another job.
demo: build
	go run ./testbed/demo -bin bin

# Every test. One that needs root and lacks it is skipped, and named at the end.
test:
	.ci/install tests
	.ci/test

lint:
	.ci/install linters
	go vet ./...
	$(TOOLS)/golangci-lint run ./...
	shellcheck .ci/* $$(git ls-files '*.sh')
	$(TOOLS)/ruff check --no-cache $$(git ls-files '*.py')
	$(TOOLS)/ruff format --no-cache --check $$(git ls-files '*.py')
	for file in $$(git ls-files '*.py'); do \
		$(TOOLS)/mypy --strict --ignore-missing-imports --cache-dir .cache/mypy $$file || exit; \
	done

# Each fuzz target in turn, for FUZZTIME.
fuzz:
	git grep -oE '^func Fuzz\w+' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x ./$$(dirname $$file) || exit; \
	done

# Salt and Brine in turn; for example, make bench BENCH='-run fleet -minions 500'.
bench: build
	.ci/install tests
	go run ./testbed/bench $(BENCH)

clean:
	rm -rf bin .cache
