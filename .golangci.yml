version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exptostd
    - forbidigo
    - gocheckcompilerdirectives
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print(f|ln)?|print|println)$
          msg: stdout is the protocol
    misspell:
      ignore-rules: [cancelled, cancelling]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        logs:
          deny:
            - pkg: log$
              desc: log with zap, to the file; some editors show any stderr as an error
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go$|^fixtures/|^internal/release/
        linters: [forbidigo, depguard]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [bulkhead]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
