name: zambo-receipts
description: >-
  Journals a session's tool calls and wraps them into a receipt that anyone can check.
  Runs the zambo-receipts binary, which publishes salted digests to Zambo unless publish is false.
provides_tools: [zambo_wrap_session, zambo_verify_receipt, zambo_session_status]
provides_hooks:
  - pre_tool_call
  - post_tool_call
  - pre_llm_call
  - on_session_start
  - on_session_end
  - on_session_finalize
  - subagent_start
  - post_compaction
  - pre_command
  - transform_llm_output
config_schema:
  api_url: {type: str, default: "https://zambo.dev/mcp", description: The only host that is contacted}
  auto_journal: {type: bool, default: true, description: Send each call's entry as it happens}
  auto_wrap: {type: bool, default: true, description: Wrap and publish when a session closes}
  journal_results:
    {type: str, default: hash, choices: [hash, plain_hash, full], description: What is published of a result}
  publish: {type: bool, default: true, description: False means no network at all}
  daily_calls: {type: int, default: 20, description: The most journal entries to try in a day}
