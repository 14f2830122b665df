version: "2"

run:
  build-tags: [acceptance]

linters:
  default: standard
  # "make lint" runs go vet itself.
  disable: [govet]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
