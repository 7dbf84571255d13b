package blocked

// A Code is the stable name of a kind of error. The empty Code means that there is no error.
type Code string

// A message is what users are told about a code.
type message struct {
	problem      string // It is empty if each Error brings its own Detail.
	setting      string // It names the setting that usually resolves the error in a source.
	advice       string
	reportAdvice string // It replaces advice when the error is in the report.
	aboutRow     bool   // The cause may be a row that is no record.
}

var messages = map[Code]message{}

func define(code Code, m message) Code {
	messages[code] = m
	return code
}

const (
	writeUTF8   = "write the report as plain UTF-8 CSV"
	writePlain  = "write plain numbers, with no grouping or currency, and a point as the only decimal mark"
	quoteFields = `put a field that holds a separator, a quote or a line break in quotes, and write a quote in it as ""`
	removeText  = "a sealed report holds only checked rows, so remove it"
	useWhere    = "to leave such rows out, set where"
)

// These codes are about the settings, and about opening and writing files.
var (
	BadSettings = define("bad_settings", message{advice: "`tallyseal pin DIR` helps the operator write the settings"})
	BadFolder   = define("bad_folder", message{setting: "root"})
	UnsafeFile  = define("unsafe_file", message{advice: "put a plain copy in its place"})
	MissingFile = define("missing_file", message{
		problem:      "it does not exist",
		setting:      "source",
		advice:       "put the export in the job folder under this name, or give its name in source",
		reportAdvice: "write it in the job folder, with the header given in report_columns and one row for each group",
	})
	UnreadableFile = define("unreadable_file", message{})
	FileChanged    = define("file_changed", message{
		problem: "it changed while it was being read",
		advice:  "check again once it is written",
	})
	PinMismatch = define("pin_mismatch", message{
		problem: "it is not the file that was pinned",
		setting: "source_sha256",
		advice:  "restore it, or have the operator pin the new export in source_sha256",
	})
	DestinationExists = define("destination_exists", message{advice: "a seal never overwrites, so choose a new path"})
	SealFailed        = define("seal_failed", message{})
)

// These codes are about a file's text, header and rows.
var (
	EmptyFile   = define("empty_file", message{problem: "it is empty"})
	NoRecords   = define("no_records", message{problem: "it has no data records"})
	NotCSV      = define("not_csv", message{advice: "export the sheet as CSV", reportAdvice: writeUTF8})
	BadEncoding = define("bad_encoding", message{
		problem:      "it holds bytes that are not UTF-8 (or the encoding that is set)",
		setting:      "encoding",
		advice:       "set encoding to that of the export, such as windows-1252",
		reportAdvice: writeUTF8,
	})
	NULByte = define("nul_byte", message{
		problem:      "it holds a NUL byte",
		setting:      "encoding",
		advice:       "if the export is UTF-16 without a byte order mark, set encoding to utf-16le or utf-16be",
		reportAdvice: writeUTF8,
	})
	MissingColumn = define("missing_column", message{
		problem:      "no header row has this column",
		advice:       "compare the settings with the list from `tallyseal pin DIR`",
		reportAdvice: "start the report with the header given in report_columns",
	})
	RepeatedColumn = define("repeated_column", message{
		problem:      "the header has this column more than once",
		advice:       `name it by its place, as in "#3"`,
		reportAdvice: "keep to report_columns",
	})
	ExtraColumn = define("extra_column", message{
		advice: "a sealed report holds only checked cells, so keep to report_columns",
	})
	ReportTitle = define("report_title", message{
		problem: "there is a title or other text above the header",
		advice:  removeText,
	})
	MarkdownFence = define("markdown_fence", message{
		problem:      "there is a Markdown code fence",
		reportAdvice: "write the CSV alone",
		aboutRow:     true,
	})
	MarkdownTable = define("markdown_table", message{
		problem: "it is a Markdown table",
		advice:  "write it as CSV, with commas and no line of dashes",
	})
	RepeatedHeader = define("repeated_header", message{problem: "this row repeats the header", advice: removeText})
	UnclosedQuote  = define("unclosed_quote", message{
		problem:      "a quote is opened and never closed",
		reportAdvice: quoteFields,
	})
	StrayQuote = define("stray_quote", message{
		problem:      "text follows a closing quote, or an earlier quote was left unclosed",
		reportAdvice: quoteFields,
		aboutRow:     true,
	})
	FieldCount = define("field_count", message{
		reportAdvice: "give every row all its cells, remove any note, and quote a field that holds the separator",
		aboutRow:     true,
	})
)

// These codes are about one cell.
var (
	EmptyAmount = define("empty_amount", message{
		problem:      "the number is missing",
		setting:      "blank_amount",
		advice:       "to count it as 0, set blank_amount to zero; " + useWhere,
		reportAdvice: "give every group its numbers, with 0 for nothing, and add no total row or note",
		aboutRow:     true,
	})
	AmountFormat = define("amount_format", message{
		problem:      "the number has a decimal mark, digit grouping or a currency",
		setting:      "decimal_mark",
		advice:       "set decimal_mark, and with amount_column also decimals, to say how it is read",
		reportAdvice: writePlain + "; row_count and total_minor are whole numbers",
	})
	SurplusDecimals = define("surplus_decimals", message{
		problem:      "the amount has more decimal places than decimals allows, or more than 20",
		setting:      "decimals",
		advice:       "raise decimals, or see that decimal_mark is right",
		reportAdvice: "add with exact decimals and not with floats",
	})
	BadGrouping = define("bad_grouping", message{
		problem:      "the amount's digits are not grouped in thousands before one decimal mark",
		setting:      "decimal_mark",
		advice:       `set decimal_mark to "." or ",", or export the source again if it mixes the two`,
		reportAdvice: writePlain,
	})
	Exponent = define("exponent", message{
		problem:      "the number has a positive exponent, so it may have lost digits",
		advice:       "export it again with the numbers written out",
		reportAdvice: writePlain,
	})
	NotANumber = define("not_a_number", message{
		problem:      "this is not a number",
		setting:      "where",
		advice:       useWhere,
		reportAdvice: writePlain,
		aboutRow:     true,
	})
	NotADate = define("not_a_date", message{
		problem:  "this is not a date",
		setting:  "where",
		advice:   useWhere,
		aboutRow: true,
	})
	DateOrder = define("date_order", message{
		problem: "the order of day and month is not set, or does not fit this date",
		setting: "date_order",
		advice:  "set date_order to dmy or mdy, or export the source again if it mixes the two",
	})
	BadRowCount = define("bad_row_count", message{
		problem: "the count must be 1 or more",
		advice:  "leave out a group that has no source records",
	})
)

// These codes say that a limit was passed.
var (
	RecordTooLong  = define("record_too_long", message{})
	KeyTooLong     = define("key_too_long", message{})
	TooManyGroups  = define("too_many_groups", message{})
	ReportTooLarge = define("report_too_large", message{})
	NumberTooLong  = define("number_too_long", message{
		problem: "a number or a total has more than 37 digits, counting the decimal places",
		setting: "decimals",
		advice:  "sum allows for 20 places unless decimals is set to fewer",
	})
)

// Doubts are the codes that the operator can list in accept. Each says that the source can be read, but perhaps not
// as the operator means it.
var Doubts = []Code{TotalRow, DataInFooter, DataAboveHeader, MixedCurrency, SignColumn, ShortRow}

// These codes are the doubts.
var (
	TotalRow     = define("total_row", message{setting: "where", advice: useWhere, aboutRow: true})
	ShortRow     = define("short_row", message{setting: "where", advice: useWhere, aboutRow: true})
	DataInFooter = define("data_in_footer", message{
		problem: "footer_rows skips this row, but it looks like a record",
		setting: "footer_rows",
		advice:  "to count it, lower footer_rows",
	})
	DataAboveHeader = define("data_above_header", message{
		problem: "this row is skipped as a title or the header, but it looks like a record",
		setting: "accept",
		advice:  "to count it, export the file again with a header above all the records",
	})
	MixedCurrency = define("mixed_currency", message{
		problem: "this record is in another currency than an earlier one of its group",
		setting: "group_by",
		advice:  "add a column that tells the currencies apart to group_by, or pick one currency with where",
	})
	SignColumn = define("sign_column", message{
		problem: "this column tells debits from credits, but both are added with the same sign",
		setting: "negate",
		advice:  "set negate if, and only if, the amounts have no signs, or add the column to group_by or where",
	})
)
