name: tallyseal
description: Checks each group of a CSV report against a pinned source. Runs the tallyseal binary; uses no network.
provides_tools: [tallyseal_check]
config_schema:
  root: {type: str, description: Absolute path of the folder with the source and the report}
  source: {type: str, description: "The source's file name, if not source.csv"}
  report: {type: str, description: "The report's file name, if not report.csv"}
  source_sha256: {type: str, description: "SHA-256 of the source, as `tallyseal pin` prints it"}
  group_by: {type: list, description: "One to four key columns, such as Type or month(Date)"}
  sum: {type: list, description: One to eight columns to add up}
  amount_column: {type: str, description: "The one column to add up in minor units, in place of sum"}
  round: {type: int, description: Decimal places to which a sum may be rounded}
  where: {type: dict, description: Conditions that a record has to meet to be counted}
  negate: {type: dict, description: Conditions under which a record counts with the opposite sign}
  decimals: {type: int, description: Decimal places of a minor unit}
  decimal_mark: {type: str, choices: [".", ","], description: The source's decimal mark}
  date_order: {type: str, choices: [dmy, mdy], description: The order of dates such as 03/04/2026}
  encoding: {type: str, description: "The source's encoding, if not UTF-8"}
  footer_rows: {type: int, description: Rows of totals and text at the end of the source}
  blank_amount: {type: str, choices: [zero], description: Count an empty amount as zero}
  keys: {type: str, choices: [exact, loose], description: "Loose ignores padding, case and Unicode form"}
  accept: {type: list, description: Codes of the doubts that the operator has looked at}
  jobs: {type: dict, description: Whole sets of these settings by name}
