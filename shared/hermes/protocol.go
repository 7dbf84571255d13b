package hermes

import (
	"errors"
	"fmt"
	"io"
	"os/signal"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxEventBytes limits the size of one event. It is generous because an event holds a tool's whole result.
const maxEventBytes = 256 << 20

// lenient is needed because Hermes can repeat a member name, or send text that is not valid Unicode.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

var errNotObject = errors.New("malformed event: not a JSON object")

// Reply is a hook's answer to one event. The zero Reply has nothing to say.
type Reply struct {
	Block   string // Block refuses the request, with this message.
	Notice  string // Notice is shown to the user.
	Log     string // Log goes only to Hermes's log.
	Waiting string // Waiting says why the event is in pending/ and not yet in the database.
	Err     error  // Err says why the event was not stored, or the question not answered.
	Retry   bool   // Retry says that sending the event again may get past Err.
}

// ServeError answers every event with err, for a hook that has no home to keep events in.
func ServeError(in io.Reader, out io.Writer, err error) {
	serveLines(in, out, func([]byte) Reply { return Reply{Err: err, Retry: true} })
}

// serveLines hands each JSON object of in to handle and writes its reply as one line, until in
// ends or is malformed. The event's bytes are valid only during the call.
func serveLines(in io.Reader, out io.Writer, handle func(event []byte) Reply) {
	// Hermes can exit without waiting for an answer; what it has written must still be stored.
	signal.Ignore(syscall.SIGPIPE)
	limited := &io.LimitedReader{R: in}
	events := jsontext.NewDecoder(limited, lenient)
	for {
		limited.N = maxEventBytes
		event, err := events.ReadValue()
		var reply Reply
		switch {
		case err != nil && limited.N == 0:
			reply.Err = fmt.Errorf("event is larger than %d MiB", maxEventBytes>>20)
		case errors.Is(err, io.EOF):
			return
		case errors.Is(err, io.ErrUnexpectedEOF):
			reply.Err = errors.New("malformed event: the JSON is cut off")
		case err != nil:
			reply.Err = fmt.Errorf("malformed event: %w", err)
		case event.Kind() != '{':
			reply.Err = errNotObject
		default:
			reply = handle(event)
		}
		_, _ = out.Write(reply.line())
		if err != nil {
			return
		}
	}
}

// line returns the reply as Hermes's shell hooks and our adapter read it.
func (r Reply) line() []byte {
	wire := struct {
		Action  string `json:"action,omitempty"`
		Message string `json:"message,omitempty"`
		Notice  string `json:"notice,omitempty"`
		Log     string `json:"log,omitempty"`
		Waiting string `json:"waiting,omitempty"`
		Error   string `json:"error,omitempty"`
		Retry   *bool  `json:"retry,omitempty"`
	}{Message: r.Block, Notice: r.Notice, Log: r.Log, Waiting: r.Waiting}
	if r.Block != "" {
		wire.Action = "block"
	}
	if r.Err != nil {
		wire.Error, wire.Retry = r.Err.Error(), &r.Retry
	}
	line, _ := json.Marshal(wire, lenient) // Strings cannot fail, since lenient replaces invalid UTF-8.
	return append(line, '\n')
}
