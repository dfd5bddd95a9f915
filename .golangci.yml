version: "2"
linters:
  default: standard
  enable:
    - depguard
    - revive
  settings:
    revive:
      rules:
        - name: package-comments
        - name: exported
          arguments: [disable-stuttering-check]
    depguard:
      # Imports point down the table in docs/architecture.md: each rule denies one row to all the rows below it.
      # Tests, and the suite of tests in gputest, may import anything.
      rules:
        below-examples:
          files: [$all, "!${base-path}/{examples,bench,cmd}/**", "!$test"]
          deny:
            - pkg: github.com/tapir/tapir/examples
            - pkg: github.com/tapir/tapir/bench
            - pkg: github.com/tapir/tapir/cmd
        below-distributed:
          files: ["${base-path}/{profile,checkpoint,formats,data,compat,optim,layers,autodiff,ops,graph,backends}/**", "!$test"]
          deny:
            - pkg: github.com/tapir/tapir/distributed
        below-profile:
          files: ["${base-path}/{compat,optim,layers,autodiff,ops,graph,backends}/**", "!$test"]
          deny:
            - pkg: github.com/tapir/tapir/profile
            - pkg: github.com/tapir/tapir/checkpoint
            - pkg: github.com/tapir/tapir/formats
            - pkg: github.com/tapir/tapir/data
        below-compat:
          files: ["${base-path}/{optim,layers,autodiff,ops,graph,backends}/**", "!$test"]
          deny:
            - pkg: github.com/tapir/tapir/compat
        below-optim:
          files: ["${base-path}/{layers,autodiff,ops,graph,backends}/**", "!$test"]
          deny:
            - pkg: github.com/tapir/tapir/optim
        below-layers:
          files: ["${base-path}/{autodiff,ops,graph,backends}/**", "!$test"]
          deny:
            - pkg: github.com/tapir/tapir/layers
        below-autodiff:
          files: ["${base-path}/{ops,graph,backends}/**", "!$test", "!**/gputest/**"]
          deny:
            - pkg: github.com/tapir/tapir/autodiff
        below-ops-multi:
          files: ["${base-path}/{ops,graph,backends}/**", "!${base-path}/ops/multi/**", "!$test"]
          deny:
            - pkg: github.com/tapir/tapir/ops/multi
        below-ops:
          files: ["${base-path}/{graph,backends}/**", "!$test", "!**/gputest/**"]
          deny:
            - pkg: github.com/tapir/tapir/ops
        below-graph:
          files: ["${base-path}/{graph/internal,backends}/**", "!$test", "!**/gputest/**"]
          deny:
            - pkg: github.com/tapir/tapir/graph$
        below-graph-internal:
          files: ["${base-path}/backends/**", "!$test"]
          deny:
            - pkg: github.com/tapir/tapir/graph/internal
        below-backends-cpu:
          files: ["${base-path}/{backends/cuda,backends/opencl,backends/internal}/**", "${base-path}/backends/*.go", "!$test", "!**/gputest/**"]
          deny:
            - pkg: github.com/tapir/tapir/backends/cpu
            - pkg: github.com/tapir/tapir/backends/reference
        below-backends-cuda:
          files: ["${base-path}/backends/internal/**", "${base-path}/backends/*.go", "!$test"]
          deny:
            - pkg: github.com/tapir/tapir/backends/cuda
            - pkg: github.com/tapir/tapir/backends/opencl
        below-backends-internal:
          files: ["${base-path}/backends/*.go", "!$test"]
          deny:
            - pkg: github.com/tapir/tapir/backends/internal
  exclusions:
    rules:
      - linters: [revive]
        text: should be of the form # one comment may cover a group of types
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
