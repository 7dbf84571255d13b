name: cost-sentinel
