# `make release` builds a snapshot in dist/. See docs/install.md.
version: 2
project_name: brine

before:
  hooks:
    - go build -trimpath -o .cache/release/bin/ ./cmd/brine ./cmd/brine-agent
    - go run -trimpath ./testbed/manpages -bin .cache/release/bin -out .cache/release/share

env:
  - CGO_ENABLED=0

builds:
  - &program
    id: brine
    main: ./cmd/brine
    binary: brine
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/brinemesh/brine/cmd/internal/version.release=v{{ .Version }}"]
    targets:
      - linux_amd64_v1
      - linux_arm64_v8.0
      - linux_arm_7
      - darwin_amd64_v1
      - darwin_arm64_v8.0
      - windows_amd64_v1
  - <<: *program
    id: agent
    main: ./cmd/brine-agent
    binary: brine-agent
    hooks:
      # So that dist/ has it under the name in checksums.txt.
      post: ["ln -f {{ .Path }} dist/brine-agent-{{ .Os }}-{{ .Arch }}{{ .Ext }}"]
  - <<: *program
    id: provider
    main: ./cmd/terraform-provider-brine
    binary: terraform-provider-brine_v{{ .Version }}

archives:
  - id: brine
    ids: [brine, agent]
    name_template: brine_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    wrap_in_directory: true
    format_overrides: [{goos: windows, formats: [zip]}]
    files:
      - LICENSE
      - README.md
      - {src: .cache/release/share, dst: share}
      - {src: cmd/packaging/systemd, dst: systemd}
  # The bare agent, under the name by which a relay looks for it.
  - id: agent
    ids: [agent]
    formats: [binary]
    name_template: brine-agent-{{ .Os }}-{{ .Arch }}
  # As Terraform names a provider in a mirror.
  - id: provider
    ids: [provider]
    formats: [zip]
    name_template: terraform-provider-brine_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    files: [LICENSE]

nfpms:
  - &package
    id: brine
    package_name: brine
    ids: [brine]
    description: |
      Salt-compatible control plane
      The master, the relay, the drop-in for salt-master, and the operator's commands.
    dependencies: [brine-agent]
    recommends: [ca-certificates]
    formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    homepage: https://github.com/brinemesh/brine
    maintainer: The Brine maintainers
    license: Apache-2.0
    section: admin
    scripts:
      postinstall: cmd/packaging/postinstall.sh
      preremove: cmd/packaging/preremove-brine.sh
    contents:
      - {src: cmd/packaging/systemd/brine-master.service, dst: /usr/lib/systemd/system/}
      - {src: cmd/packaging/systemd/brine-relay.service, dst: /usr/lib/systemd/system/}
      - {src: cmd/packaging/systemd/brine-salt-master.service, dst: /usr/lib/systemd/system/}
      - {src: cmd/packaging/systemd/sysusers.conf, dst: /usr/lib/sysusers.d/brine.conf}
      - {src: .cache/release/share/brine/man/*, dst: /usr/share/man/man1/}
      - {src: .cache/release/share/brine/bash/*, dst: /usr/share/bash-completion/completions/}
      - {src: .cache/release/share/brine/fish/*, dst: /usr/share/fish/vendor_completions.d/}
      - {src: .cache/release/share/brine/zsh/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
      - {src: .cache/release/share/brine/zsh/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
      - {src: LICENSE, dst: /usr/share/doc/brine/copyright}

  - <<: *package
    id: agent
    package_name: brine-agent
    ids: [agent]
    description: |
      Brine's agent
      One static program that takes the place of salt-minion, with its config and key.
    dependencies: []
    scripts:
      postinstall: cmd/packaging/postinstall.sh
      preremove: cmd/packaging/preremove-agent.sh
    contents:
      - {src: cmd/packaging/systemd/brine-agent.service, dst: /usr/lib/systemd/system/}
      - {src: .cache/release/share/brine-agent/man/*, dst: /usr/share/man/man1/}
      - {src: .cache/release/share/brine-agent/bash/*, dst: /usr/share/bash-completion/completions/}
      - {src: LICENSE, dst: /usr/share/doc/brine-agent/copyright}

  # Salt's names. These two conflict with the packages of Salt's that have the same files.
  - &names
    <<: *package
    id: salt
    package_name: brine-salt
    meta: true
    description: |
      Brine under the names of a Salt master's commands
      Links salt, salt-key, salt-run, salt-cp, salt-ssh, salt-master and salt-api to brine.
    dependencies: [brine]
    recommends: []
    conflicts: [salt-master, salt-api, salt-ssh]
    scripts: {}
    contents:
      - {type: symlink, src: brine, dst: /usr/bin/salt}
      - {type: symlink, src: brine, dst: /usr/bin/salt-api}
      - {type: symlink, src: brine, dst: /usr/bin/salt-cp}
      - {type: symlink, src: brine, dst: /usr/bin/salt-key}
      - {type: symlink, src: brine, dst: /usr/bin/salt-master}
      - {type: symlink, src: brine, dst: /usr/bin/salt-run}
      - {type: symlink, src: brine, dst: /usr/bin/salt-ssh}
      - {src: .cache/release/share/brine-salt/man/*, dst: /usr/share/man/man1/}
      - {src: .cache/release/share/brine-salt/bash/*, dst: /usr/share/bash-completion/completions/}

  - <<: *names
    id: salt-call
    package_name: brine-salt-call
    description: |
      Brine's agent under the name salt-call
      Links salt-call to brine-agent.
    dependencies: [brine-agent]
    conflicts: [salt, salt-common, salt-minion]
    contents:
      - {type: symlink, src: brine-agent, dst: /usr/bin/salt-call}
      - {src: .cache/release/share/brine-salt-call/man/*, dst: /usr/share/man/man1/}
      - {src: .cache/release/share/brine-salt-call/bash/*, dst: /usr/share/bash-completion/completions/}

sboms:
  - artifacts: archive
    env: [SYFT_CHECK_FOR_APP_UPDATE=false]

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ incpatch .Version }}-dev.{{ .Timestamp }}"

release:
  draft: true
