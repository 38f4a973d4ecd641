version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, revive, unconvert, unparam]
  exclusions:
    rules:
      # Instructions are imported unqualified, so that a generator reads as assembly.
      - text: dot.imports
        linters: [revive, staticcheck]
formatters:
  enable: [gofmt]
