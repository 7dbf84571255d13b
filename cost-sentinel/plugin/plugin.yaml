name: cost-sentinel
description: Books every model call and enforces a budget, per profile or fleet-wide. Runs the cost-sentinel binary.
provides_tools: [cost_report]
provides_middleware: [llm_execution]
# Also post_auxiliary_call and post_compaction, where Hermes has them; older releases fault a manifest that lists them.
provides_hooks:
  - pre_llm_call
  - pre_api_request
  - post_api_request
  - api_request_error
  - subagent_start
  - transform_llm_output
  - on_session_end
