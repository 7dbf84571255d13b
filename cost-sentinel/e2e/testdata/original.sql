-- Rows in the form that the Python plugin writes to fleet.db. Two of them are alike in everything.
INSERT INTO settings VALUES ('daily_limit_usd', '1.5'), ('enforce', 'block'), ('scope', 'fleet');
INSERT INTO api_calls (ts, day, kind, session_id, model, input_tokens, total_tokens, cost_usd, cost_status, error_type)
VALUES
  (1741000000.25, '2025-03-03', 'main', 'chat', 'gpt-4o', 100000, 100000, 0.25, 'estimated', ''),
  (1741000000.25, '2025-03-03', 'main', 'chat', 'gpt-4o', 100000, 100000, 0.25, 'estimated', ''),
  (1741000060.5, '2025-03-03', 'error', 'chat', 'gpt-4o', 0, 0, NULL, '', 'RateLimitError'),
  (1741046399.9, '2025-03-03', 'aux', 'chat', 'gpt-4o-mini', 7, 7, 0.000001, 'estimated', ''),
  (1741046400.0, '2025-03-04', 'main', 'night', 'gpt-4o', 200000, 200000, 0.5, 'actual', ''),
  (1741046500.0, '2025-03-04', 'main', 'night', 'gpt-4o', 100000, 100000, 0.25, 'estimated', ''),
  (1741046600.0, '2025-03-04', 'main', 'night', 'gpt-5.5', 3000, 3000, 0.0, 'included', ''),
  (1741046700.0, '2025-03-04', 'main', 'night', 'own-model', 2000, 2000, NULL, 'unknown', '');
