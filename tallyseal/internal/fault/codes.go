package fault

// A Code is the stable name of a kind of fault. The empty Code means none.
type Code string

// The codes, roughly in the order in which a check can meet them.
const (
	BadSettings Code = "bad_settings"

	BadFolder      Code = "bad_folder"
	UnsafeFile     Code = "unsafe_file"
	MissingFile    Code = "missing_file"
	UnreadableFile Code = "unreadable_file"
	FileChanged    Code = "file_changed"
	PinMismatch    Code = "pin_mismatch"

	EmptyFile       Code = "empty_file"
	NotCSV          Code = "not_csv"
	BadEncoding     Code = "bad_encoding"
	NULByte         Code = "nul_byte"
	MissingColumn   Code = "missing_column"
	RepeatedColumn  Code = "repeated_column"
	DataAboveHeader Code = "data_above_header"
	ReportTitle     Code = "report_title"
	MarkdownFence   Code = "markdown_fence"
	MarkdownTable   Code = "markdown_table"
	RepeatedHeader  Code = "repeated_header"
	ExtraColumn     Code = "extra_column"
	UnclosedQuote   Code = "unclosed_quote"
	StrayQuote      Code = "stray_quote"
	FieldCount      Code = "field_count"

	EmptyAmount     Code = "empty_amount"
	AmountFormat    Code = "amount_format"
	SurplusDecimals Code = "surplus_decimals"
	BadGrouping     Code = "bad_grouping"
	MixedCurrency   Code = "mixed_currency"
	Exponent        Code = "exponent"
	NotANumber      Code = "not_a_number"
	BadRowCount     Code = "bad_row_count"
	NoRecords       Code = "no_records"
	TotalRow        Code = "total_row"

	RecordTooLong  Code = "record_too_long"
	KeyTooLong     Code = "key_too_long"
	NumberTooLong  Code = "number_too_long"
	TooManyGroups  Code = "too_many_groups"
	ReportTooLarge Code = "report_too_large"

	DestinationExists Code = "destination_exists"
	SealFailed        Code = "seal_failed"
)

type wording struct {
	problem      string
	setting      string
	advice       string
	reportAdvice string // where the report needs other advice than the source
	footer       bool   // a footer below the data can be the cause
}

const (
	writeUTF8     = "write the report as plain UTF-8 CSV"
	writeIntegers = "write plain integers, with totals in minor units and no decimal mark, grouping or currency"
	quoteFields   = `put a field that holds a separator, a quote or a line break in quotes, and write a quote inside it as ""`
)

var wordings = map[Code]wording{
	BadSettings: {advice: "`tallyseal pin DIR` helps the operator write the settings"},

	BadFolder:  {setting: "root"},
	UnsafeFile: {advice: "put a plain copy in its place"},
	MissingFile: {problem: "it does not exist",
		advice:       "the job folder must hold the export as source.csv",
		reportAdvice: "write it in the job folder, with the header given in report_columns and one row for each group"},
	FileChanged: {problem: "it changed while it was being read", advice: "check again once it is written"},
	PinMismatch: {problem: "it is not the file that was pinned", setting: "source_sha256",
		advice: "restore it, or have the operator pin the new export in source_sha256"},

	EmptyFile: {problem: "it is empty"},
	NotCSV:    {advice: "export the sheet as CSV", reportAdvice: writeUTF8},
	BadEncoding: {problem: "it holds bytes that are not UTF-8 (or the encoding that is set)", setting: "encoding",
		advice: "set encoding to that of the export, such as windows-1252", reportAdvice: writeUTF8},
	NULByte: {problem: "it holds a NUL byte", setting: "encoding",
		advice: "if the export is UTF-16 without a byte order mark, set encoding to utf-16le or utf-16be", reportAdvice: writeUTF8},
	MissingColumn: {problem: "no header row has this column",
		advice:       "compare group_by and amount_column with the list from `tallyseal pin DIR`",
		reportAdvice: "start the report with the header given in report_columns"},
	RepeatedColumn: {problem: "the header has this column more than once"},
	DataAboveHeader: {problem: "the rows above the header look like data, as in a file that was sorted with its header",
		advice: "export it again with the header first"},
	ReportTitle:    {problem: "there is a title or other text above the header", advice: "a sealed report holds only checked rows, so remove it"},
	MarkdownFence:  {problem: "there is a Markdown code fence", footer: true, reportAdvice: "write the CSV alone, without the fence"},
	MarkdownTable:  {problem: "it is a Markdown table", advice: "write it as CSV, with commas and no line of dashes"},
	RepeatedHeader: {problem: "this row repeats the header", advice: "a sealed report holds only checked rows, so remove it"},
	ExtraColumn:    {advice: "a sealed report holds only checked cells, so keep to report_columns"},
	UnclosedQuote:  {problem: "a quote is opened and never closed", reportAdvice: quoteFields},
	StrayQuote:     {problem: "text follows a closing quote, or an earlier quote was left unclosed", reportAdvice: quoteFields},
	FieldCount:     {footer: true, reportAdvice: "remove any note, and quote a field that holds the separator"},

	EmptyAmount: {problem: "the number is missing", setting: "blank_amount", footer: true,
		advice:       "set blank_amount to zero to count it as 0",
		reportAdvice: "give every group both numbers, and leave out any total row or note"},
	AmountFormat: {problem: "the number has a decimal mark, digit grouping or a currency", setting: "decimal_mark",
		advice: "set decimals and decimal_mark to say how it is read", reportAdvice: writeIntegers},
	SurplusDecimals: {problem: "the amount has more decimal places than decimals allows", setting: "decimals",
		advice: "raise decimals, or see that decimal_mark is right"},
	BadGrouping: {problem: "the amount's digits are not grouped in thousands before one decimal mark", setting: "decimal_mark",
		advice: "see that decimal_mark is right"},
	MixedCurrency: {problem: "the amount is in a second currency", advice: "export each currency on its own, or in a column to group by"},
	Exponent:      {problem: "the number is in scientific notation, which may have lost digits", advice: "export it again with the numbers written out", reportAdvice: writeIntegers},
	NotANumber:    {problem: "this is not a number", footer: true, reportAdvice: writeIntegers},
	BadRowCount:   {problem: "the count must be 1 or more", advice: "leave out a group that has no source records"},
	NoRecords:     {problem: "it has no data records"},
	TotalRow: {problem: "this looks like a total row: its amount is the last, and the sum of the others",
		setting: "footer_rows", advice: "set footer_rows to 1 to skip it, plus any rows below it, or to 0 if it is data"},

	NumberTooLong: {problem: "the number has more digits than the limit, which is 24 in the source and 37 in the report"},

	DestinationExists: {advice: "a seal never overwrites, so choose a new path"},
}
