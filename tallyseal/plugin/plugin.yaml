name: tallyseal
description: Checks each group of a CSV report against a pinned source. Runs the tallyseal binary; uses no network.
provides_tools: [tallyseal_check]
config_schema:
  root: {type: str, required: true, description: Absolute path of the folder with source.csv and report.csv}
  source_sha256: {type: str, required: true, description: "SHA-256 of source.csv, as `tallyseal pin` prints it"}
  group_by: {type: list, required: true, description: One to four key columns}
  amount_column: {type: str, required: true, description: The source column to add up}
  decimals: {type: int, description: Decimal places in the source's amounts}
  decimal_mark: {type: str, choices: [".", ","], description: The source's decimal mark}
  encoding: {type: str, description: "The source's encoding, if not UTF-8"}
  footer_rows: {type: int, description: Rows at the end of the source that are not data}
  blank_amount: {type: str, choices: [zero], description: Count an empty amount as zero}
  keys: {type: str, choices: [exact, loose], description: "Loose ignores padding, case and Unicode form"}
