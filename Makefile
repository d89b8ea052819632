TOOLS := .cache/tools/bin
FUZZTIME ?= 10s
SEEDS ?= 1000
FIRST ?= 1
CHAOS := go test ./testbed/chaos -count=1 -timeout 0 -v
PLATFORMS ?= linux-amd64 linux-arm64 linux-arm darwin-amd64 darwin-arm64 windows-amd64

# The linter caches findings with their absolute paths, so clones must not share its cache.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint

.PHONY: build cross demo test lint docs fuzz race limits bench scale soak chaos chaos-seeds chaos-planted chaos-real vendor-check formulas netbox migration fixtures release packages cloud clean

# Static programs in bin/.
build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o bin/ ./cmd/...

# The agent for each platform, in bin/OS-ARCH/. It fails if one is larger than 25 MB.
cross:
	for platform in $(PLATFORMS); do \
		CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} GOARM=7 \
			go build -trimpath -ldflags '-s -w' -o bin/$$platform/ ./cmd/brine-agent || exit; \
	done
	! find $(addprefix bin/,$(PLATFORMS)) -type f -size +25000000c | grep .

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
	.cache/biome/bin/biome ci --error-on-warnings
	shellcheck .ci/* $$(git ls-files '*.sh')
	$(TOOLS)/ruff check --no-cache $$(git ls-files '*.py')
	$(TOOLS)/ruff format --no-cache --check $$(git ls-files '*.py')
	for file in $$(git ls-files '*.py'); do \
		$(TOOLS)/mypy --strict --ignore-missing-imports --cache-dir .cache/mypy $$file || exit; \
	done

# The parts of docs/reference that are made from the code. Their tests fail while they are stale.
docs:
	go test $$(git grep -l '^func TestReferenceOf' -- '*_test.go' | xargs dirname | sort -u | sed 's|^|./|') -run '^TestReferenceOf' -update-docs

# Each fuzz target in turn, for FUZZTIME.
fuzz:
	git grep -oE '^func Fuzz\w+' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x ./$$(dirname $$file) || exit; \
	done

# The tests under the race detector, which needs a C compiler; with RACE= also the slow ones.
race: RACE ?= -short
race:
	.ci/install tests
	.ci/test -race -timeout 0 $(RACE)

# Each limit at its value and beyond it, under a cap on memory and time; and a day without masters.
limits:
	go test ./testbed/limits -count=1 -timeout 0 -v -all
	go test ./testbed/sim -count=1 -timeout 0 -v -run LongOutage -outage 24h

# Salt and Brine in turn; for example, make bench BENCH='-run fleet -minions 500'.
bench: build
	.ci/install tests
	go run ./testbed/bench $(BENCH)

# Many simulated nodes on real servers, as docs/sizing.md describes; for example, make scale SCALE='-run fleet -relays 10'.
scale: build
	go run ./testbed/scale $(SCALE)

# An hour of steady work and churn. It fails if a server's memory, goroutines or descriptors grow.
soak: build
	go run ./testbed/scale -run soak $(SCALE)

# Faults under load, as docs/reference/promises.md describes. With SEED=N it replays that seed, with every log.
ifdef SEED
chaos:
	GOMAXPROCS=1 BRINE_SIM_LOG=1 $(CHAOS) -run '^TestSeed$$' -seed $(SEED)
else
chaos: chaos-seeds chaos-planted chaos-real
endif

# With CI set, a run that lacks root or a program fails, and is not skipped.
chaos chaos-seeds chaos-planted chaos-real: export CI := true

chaos-seeds:
	$(CHAOS) -run '^TestSeeds$$' -first $(FIRST) -seeds $(SEEDS)

chaos-planted:
	$(CHAOS) -run '^TestPlanted' -planted 100

chaos-real:
	.ci/install tests
	.ci/install chaos
	BRINE_CHAOS_DEPLOY=$(or $(SEED),1) $(CHAOS) -run '^TestDeployed$$'

# The vendor drivers' getters on recorded output; see docs/reference/drivers.md.
vendor-check:
	@go run ./testbed/vendorcheck '$(DATA)'

# Six public formulas in TREES, applied for real with Salt and with Brine, as docs/develop/testing.md describes.
formulas: build
	.ci/install tests
	go run ./testbed/formulas -trees '$(TREES)'

# Devices and pillar from a real NetBox. It needs root and micromamba, and takes some minutes.
netbox: build
	.ci/install tests
	.ci/install netbox
	unshare --net --pid --fork --mount-proc testbed/netbox/run.sh bin $(HOME)/.cache/brine-netbox

# A real Salt estate is checked, switched to Brine, grown, and switched back; see docs/migrate.md.
migration:
	.ci/install tests
	CI=true go test ./testbed/migration -count=1 -timeout 30m -v -run Estate -estate

# Archives and packages of a snapshot, in dist/; with ONLY=linux_amd64, of that platform alone.
release:
	.ci/install release
	rm -rf .cache/release && mkdir -p .cache/release
	sed -E '/^ +- (linux|darwin|windows)_/{/$(or $(ONLY),_)/!d;}' .goreleaser.yaml >.cache/release/goreleaser.yaml
	PATH="$$PATH:$(HOME)/.cache/brine-release/bin" goreleaser release --snapshot --clean --config .cache/release/goreleaser.yaml

# Each way of docs/install.md: the packages under systemd, the containers, and `go install`. It needs root.
packages: ONLY ?= linux_$(shell go env GOARCH)
packages: release
	.ci/install tests
	.ci/install packages
	CI=true go test ./testbed/deploy -count=1 -timeout 30m -v -run '$(or $(RUN),Install)' -deploy

# docs/examples/aws, against moto. It needs root.
cloud:
	.ci/install tests
	.ci/install cloud
	CI=true go test ./testbed/deploy -count=1 -timeout 30m -v -run Cloud -deploy

# This release's data folders, which later releases must open. It needs root.
fixtures:
	CI=true BRINE_FIXTURES=$(or $(RELEASE),v1) go test ./testbed/fixtures -count=1 -run '^TestWrite'

clean:
	rm -rf bin dist .cache
