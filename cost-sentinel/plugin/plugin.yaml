name: cost-sentinel
description: Records every model call and enforces a budget, for one profile or for all. Runs the cost-sentinel binary.
provides_tools: [cost_report]
provides_middleware: [llm_execution]
provides_hooks:
  - pre_llm_call
  - pre_api_request
  - post_api_request
  - api_request_error
  - pre_auxiliary_call
  - post_auxiliary_call
  - on_stream_start
  - on_stream_end
  - subagent_start
  - post_compaction
  - transform_llm_output
  - on_session_end
