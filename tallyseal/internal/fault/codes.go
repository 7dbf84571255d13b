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

	EmptyFile      Code = "empty_file"
	NotCSV         Code = "not_csv"
	BadEncoding    Code = "bad_encoding"
	NULByte        Code = "nul_byte"
	MissingColumn  Code = "missing_column"
	RepeatedColumn Code = "repeated_column"
	ReportTitle    Code = "report_title"
	MarkdownFence  Code = "markdown_fence"
	MarkdownTable  Code = "markdown_table"
	RepeatedHeader Code = "repeated_header"
	ExtraColumn    Code = "extra_column"
	UnclosedQuote  Code = "unclosed_quote"
	StrayQuote     Code = "stray_quote"
	FieldCount     Code = "field_count"

	EmptyAmount     Code = "empty_amount"
	AmountFormat    Code = "amount_format"
	SurplusDecimals Code = "surplus_decimals"
	BadGrouping     Code = "bad_grouping"
	Exponent        Code = "exponent"
	NotANumber      Code = "not_a_number"
	NotADate        Code = "not_a_date"
	DateOrder       Code = "date_order"
	BadRowCount     Code = "bad_row_count"
	NoRecords       Code = "no_records"

	TotalRow        Code = "total_row"
	DataInFooter    Code = "data_in_footer"
	DataAboveHeader Code = "data_above_header"
	MixedCurrency   Code = "mixed_currency"
	SignColumn      Code = "sign_column"
	ShortRow        Code = "short_row"

	RecordTooLong  Code = "record_too_long"
	KeyTooLong     Code = "key_too_long"
	NumberTooLong  Code = "number_too_long"
	TooManyGroups  Code = "too_many_groups"
	ReportTooLarge Code = "report_too_large"

	DestinationExists Code = "destination_exists"
	SealFailed        Code = "seal_failed"
)

// Doubts are the codes that say that a source can be read, but perhaps not as the operator means it.
var Doubts = []Code{TotalRow, DataInFooter, DataAboveHeader, MixedCurrency, SignColumn, ShortRow}
