version: "2"
linters:
  enable: [errorlint, lll, misspell, nilerr, rowserrcheck, unconvert, unparam, wastedassign]
  settings:
    lll: {line-length: 120, tab-width: 4}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
