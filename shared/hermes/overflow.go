package hermes

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// lostSuffix ends the name of an empty file beside pending/. The name starts with the number of events that are only
// in a hook's memory. Even a full disk usually has room for a name, so `status` can tell how many a crash lost.
const lostSuffix = ".lost"

// overflow holds the events that could be written neither to the database nor to pending/.
type overflow[E any] struct {
	pending string

	mu       sync.Mutex
	events   []*E
	lostFile string
}

// drain passes the held events, and then the given ones, to put. It keeps all from the first that put fails on.
func (o *overflow[E]) drain(put func(*E) error, events ...*E) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.updateLostFile()
	o.events = append(o.events, events...)
	for len(o.events) > 0 {
		if err := put(o.events[0]); err != nil {
			return err
		}
		o.events = o.events[1:]
	}
	return nil
}

func (o *overflow[E]) updateLostFile() {
	previous := o.lostFile
	if len(o.events) > 0 {
		name := fmt.Sprintf("%d-%s%s", len(o.events), newName(), lostSuffix)
		o.lostFile = filepath.Join(filepath.Dir(o.pending), name)
		if os.Rename(previous, o.lostFile) != nil {
			_ = os.WriteFile(o.lostFile, nil, 0o600)
		}
	} else if previous != "" {
		os.Remove(previous)
		o.lostFile = ""
	}
}
