package budget

// Notice is a warning or a refusal, with the run that it arose in.
type Notice struct {
	Seconds float64
	Profile string
	Session string // Session is the root session.
	Text    string
}

// Refusal is a request that the gate refused.
type Refusal struct {
	Notice
	Platform string
	Model    string
}
