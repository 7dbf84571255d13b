package fault

type wording struct {
	problem      string
	setting      string
	advice       string
	reportAdvice string // It is given where the report needs other advice than the source.
	footer       bool   // A footer below the data can be the cause.
}

const (
	writeUTF8   = "write the report as plain UTF-8 CSV"
	writePlain  = "write plain numbers, with no grouping or currency, and a point as the only decimal mark"
	quoteFields = `put a field that holds a separator, a quote or a line break in quotes, and write a quote in it as ""`
	removeText  = "a sealed report holds only checked rows, so remove it"
	useWhere    = "to leave such rows out, set where"
)

var wordings = map[Code]wording{
	BadSettings: {advice: "`tallyseal pin DIR` helps the operator write the settings"},

	BadFolder:  {setting: "root"},
	UnsafeFile: {advice: "put a plain copy in its place"},
	MissingFile: {
		problem:      "it does not exist",
		setting:      "source",
		advice:       "put the export in the job folder under this name, or give its name in source",
		reportAdvice: "write it in the job folder, with the header given in report_columns and one row for each group",
	},
	FileChanged: {problem: "it changed while it was being read", advice: "check again once it is written"},
	PinMismatch: {
		problem: "it is not the file that was pinned",
		setting: "source_sha256",
		advice:  "restore it, or have the operator pin the new export in source_sha256",
	},

	EmptyFile: {problem: "it is empty"},
	NotCSV:    {advice: "export the sheet as CSV", reportAdvice: writeUTF8},
	BadEncoding: {
		problem:      "it holds bytes that are not UTF-8 (or the encoding that is set)",
		setting:      "encoding",
		advice:       "set encoding to that of the export, such as windows-1252",
		reportAdvice: writeUTF8,
	},
	NULByte: {
		problem:      "it holds a NUL byte",
		setting:      "encoding",
		advice:       "if the export is UTF-16 without a byte order mark, set encoding to utf-16le or utf-16be",
		reportAdvice: writeUTF8,
	},
	MissingColumn: {
		problem:      "no header row has this column",
		advice:       "compare the settings with the list from `tallyseal pin DIR`",
		reportAdvice: "start the report with the header given in report_columns",
	},
	RepeatedColumn: {
		problem:      "the header has this column more than once",
		advice:       `name it by its place, as in "#3"`,
		reportAdvice: "keep to report_columns",
	},
	ReportTitle:    {problem: "there is a title or other text above the header", advice: removeText},
	MarkdownFence:  {problem: "there is a Markdown code fence", footer: true, reportAdvice: "write the CSV alone"},
	MarkdownTable:  {problem: "it is a Markdown table", advice: "write it as CSV, with commas and no line of dashes"},
	RepeatedHeader: {problem: "this row repeats the header", advice: removeText},
	ExtraColumn:    {advice: "a sealed report holds only checked cells, so keep to report_columns"},
	UnclosedQuote:  {problem: "a quote is opened and never closed", reportAdvice: quoteFields},
	StrayQuote: {
		problem:      "text follows a closing quote, or an earlier quote was left unclosed",
		reportAdvice: quoteFields,
	},
	FieldCount: {
		footer:       true,
		reportAdvice: "give every row all its cells, remove any note, and quote a field that holds the separator",
	},

	EmptyAmount: {
		problem:      "the number is missing",
		setting:      "blank_amount",
		footer:       true,
		advice:       "to count it as 0, set blank_amount to zero; " + useWhere,
		reportAdvice: "give every group its numbers, with 0 for nothing, and add no total row or note",
	},
	AmountFormat: {
		problem:      "the number has a decimal mark, digit grouping or a currency",
		setting:      "decimal_mark",
		advice:       "set decimal_mark, and with amount_column also decimals, to say how it is read",
		reportAdvice: writePlain + "; row_count and total_minor are whole numbers",
	},
	SurplusDecimals: {
		problem:      "the amount has more decimal places than decimals allows, or more than 20",
		setting:      "decimals",
		advice:       "raise decimals, or see that decimal_mark is right",
		reportAdvice: "add with exact decimals and not with floats",
	},
	BadGrouping: {
		problem:      "the amount's digits are not grouped in thousands before one decimal mark",
		setting:      "decimal_mark",
		advice:       `set decimal_mark to the source's, "." or ","`,
		reportAdvice: writePlain,
	},
	Exponent: {
		problem:      "the number has a positive exponent, so it may have lost digits",
		advice:       "export it again with the numbers written out",
		reportAdvice: writePlain,
	},
	NotANumber: {
		problem: "this is not a number", setting: "where", footer: true, advice: useWhere, reportAdvice: writePlain,
	},
	NotADate: {problem: "this is not a date", setting: "where", footer: true, advice: useWhere},
	DateOrder: {
		problem: "the order of day and month is not set, or does not fit this date",
		setting: "date_order",
		advice:  "set date_order to dmy or mdy",
	},
	BadRowCount: {problem: "the count must be 1 or more", advice: "leave out a group that has no source records"},
	NoRecords:   {problem: "it has no data records"},

	TotalRow: {setting: "where", footer: true, advice: useWhere},
	DataInFooter: {
		problem: "footer_rows skips this row, but it looks like a record",
		setting: "footer_rows",
		advice:  "to count it, lower footer_rows",
	},
	DataAboveHeader: {
		problem: "this row is skipped as a title or the header, but it looks like a record",
		setting: "accept",
		advice:  "to count it, export the file again with a header above all the records",
	},
	MixedCurrency: {
		problem: "this record is in another currency than an earlier one of its group",
		setting: "group_by",
		advice:  "add a column that tells the currencies apart to group_by, or pick one currency with where",
	},
	SignColumn: {
		problem: "this column tells debits from credits, but both are added with the same sign",
		setting: "negate",
		advice:  "say with negate which of them count as negative, or add the column to group_by or where",
	},
	ShortRow: {setting: "where", footer: true, advice: useWhere},

	NumberTooLong: {
		problem: "a number or a total has more than 37 digits, counting the decimal places",
		setting: "decimals",
		advice:  "sum allows for 20 places unless decimals is set to fewer",
	},

	DestinationExists: {advice: "a seal never overwrites, so choose a new path"},
}
