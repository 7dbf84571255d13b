package budget

// Notice is a warning or a refusal, with the request that it arose from.
type Notice struct {
	Seconds  float64 `json:"ts"`
	Profile  string  `json:"profile"`
	Session  string  `json:"session_id"` // Session is the root session.
	Platform string  `json:"platform"`
	Model    string  `json:"model"`
	Text     string  `json:"reason"`
}
