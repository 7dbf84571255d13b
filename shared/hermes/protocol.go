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

// MaxEventBytes bounds one event. A tool's whole result travels in it.
const MaxEventBytes = 256 << 20

// Hermes can repeat a member name, or send text that is not valid Unicode.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

var errNotObject = errors.New("malformed event: not a JSON object")

// Reply is a hook's answer to one event. The zero Reply has nothing to say.
type Reply struct {
	Block   string // the request is refused with this message
	Notice  string // a text for the person
	Log     string // a text for Hermes's log alone
	Waiting string // why the event is in pending/ and not yet in the database
	Err     error  // why the event was not stored, or the question not answered
	Retry   bool   // with Err: sending it again may work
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
		limited.N = MaxEventBytes
		event, err := events.ReadValue()
		var reply Reply
		switch {
		case err != nil && limited.N == 0:
			reply.Err = fmt.Errorf("event is larger than %d MiB", MaxEventBytes>>20)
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

// line spells the reply out by hand: a reflecting encoder would add to every start.
func (r Reply) line() []byte {
	line := []byte{'{'}
	member := func(name, text string) {
		if len(line) > 1 {
			line = append(line, ',')
		}
		line, _ = jsontext.AppendQuote(append(line, `"`+name+`":`...), text) // bad UTF-8 becomes U+FFFD
	}
	if r.Block != "" {
		member("action", "block")
		member("message", r.Block)
	}
	if r.Notice != "" {
		member("notice", r.Notice)
	}
	if r.Log != "" {
		member("log", r.Log)
	}
	if r.Waiting != "" {
		member("waiting", r.Waiting)
	}
	if r.Err != nil {
		member("error", r.Err.Error())
		line = fmt.Appendf(line, `,"retry":%t`, r.Retry)
	}
	return append(line, "}\n"...)
}
