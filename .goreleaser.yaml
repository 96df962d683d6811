# make dist runs this, and sets VERSION, DIST_URL and GOFLAGS. It publishes nothing.
version: 2
project_name: spine

env:
  - CGO_ENABLED=0

before:
  hooks:
    - mkdir -p bin/completions
    - sh -ec 'go build -o bin/ .; for shell in bash zsh fish powershell; do bin/spine completion $shell >bin/completions/spine.$shell; done'
    - mv bin/completions/spine.powershell bin/completions/spine.ps1

builds:
  - goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    ldflags: -s -w -X spine/app/cli.version={{ .Version }}
    mod_timestamp: "{{ .CommitTimestamp }}"

snapshot:
  version_template: "{{ .Env.VERSION }}"

archives:
  - name_template: spine_{{ .Os }}_{{ .Arch }}
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs
      - configs/example.spine.toml
      - configs/plugins
      - src: bin/completions/*
        dst: completions
        strip_parent: true

nfpms:
  - formats: [deb, rpm]
    file_name_template: spine_{{ .Os }}_{{ .Arch }}
    description: &description Guard, audit and undo what MCP tools do
    maintainer: The spine authors
    license: MIT
    section: utils
    contents:
      - { src: LICENSE, dst: /usr/share/doc/spine/copyright }
      - { src: README.md, dst: /usr/share/doc/spine/README.md }
      - { src: CHANGELOG.md, dst: /usr/share/doc/spine/CHANGELOG.md }
      - { src: docs, dst: /usr/share/doc/spine/docs, type: tree }
      - { src: configs/example.spine.toml, dst: /usr/share/doc/spine/configs/example.spine.toml }
      - { src: configs/plugins, dst: /usr/share/doc/spine/configs/plugins, type: tree }
      - { src: bin/completions/spine.bash, dst: /usr/share/bash-completion/completions/spine }
      - { src: bin/completions/spine.fish, dst: /usr/share/fish/vendor_completions.d/spine.fish }
      - { src: bin/completions/spine.zsh, dst: /usr/share/zsh/vendor-completions/_spine, packager: deb }
      - { src: bin/completions/spine.zsh, dst: /usr/share/zsh/site-functions/_spine, packager: rpm }

brews:
  - description: *description
    license: MIT
    url_template: &url "{{ .Env.DIST_URL }}/{{ .ArtifactName }}"
    repository: &unpublished { owner: spine, name: packages }
    skip_upload: true
    extra_install: |
      bash_completion.install "completions/spine.bash" => "spine"
      zsh_completion.install "completions/spine.zsh" => "_spine"
      fish_completion.install "completions/spine.fish"
    test: assert_match version.to_s, shell_output("#{bin}/spine --version")

scoops:
  - description: *description
    license: MIT
    url_template: *url
    repository: *unpublished
    skip_upload: true

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  disable: true
