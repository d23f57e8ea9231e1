version: "2"
run:
  timeout: 20m
  build-tags: [e2e, bench]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nilerr, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    depguard:
      rules:
        gitlab-client:
          files: ["!**/scm/gitlab/*.go", "!**/integration/**"]
          deny: [{pkg: github.com/xanzy/go-gitlab, desc: it stays inside scm/gitlab}]
        github-client:
          files: ["!**/scm/github/*.go", "!**/integration/**"]
          deny: [{pkg: github.com/google/go-github, desc: it stays inside scm/github}]
        scm:
          list-mode: lax
          files: ["**/scm/*.go", "**/scm/**/*.go", "**/internal/forgehttp/*.go", "**/internal/facts/*.go", "**/internal/images/*.go", "!$test"]
          allow: [github.com/offshoot/offshoot/scm$, github.com/offshoot/offshoot/internal/forgehttp]
          deny: [{pkg: github.com/offshoot/offshoot, desc: sources and facts build on scm alone}]
        generators:
          list-mode: lax
          files: ["**/generators/*.go", "!$test"]
          allow:
            - github.com/offshoot/offshoot/scm$
            - github.com/offshoot/offshoot/internal/document
            - github.com/offshoot/offshoot/internal/facts
            - github.com/offshoot/offshoot/internal/naming
          deny:
            - {pkg: github.com/offshoot/offshoot, desc: generators read only facts}
            - {pkg: context, desc: generators are pure}
            - {pkg: net/http, desc: generators are pure}
            - {pkg: os, desc: generators are pure}
        inventory:
          list-mode: lax
          files: ["**/internal/inventory/*.go", "!$test"]
          allow:
            - github.com/offshoot/offshoot/scm$
            - github.com/offshoot/offshoot/internal/facts
            - github.com/offshoot/offshoot/internal/forgehttp
            - github.com/offshoot/offshoot/internal/store
          deny: [{pkg: github.com/offshoot/offshoot, desc: the inventory knows no forge and no generator}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
