version: "2"
linters:
  enable: [errorlint, misspell, nilerr, rowserrcheck, unconvert, unparam, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
