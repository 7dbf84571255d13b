-- A report asks whether the price book was used after it had grown old.
CREATE INDEX price_book_calls ON api_calls (ts) WHERE cost_source = 'price_book';
