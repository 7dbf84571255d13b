module hermes-tools/cost-sentinel

go 1.26.0

require hermes-tools/shared v0.0.0

replace hermes-tools/shared => ../shared
