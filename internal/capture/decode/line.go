package decode

import "buftwin/trace"

// lineEvents is how far output lags. It must outlast a victim's write, with its
// WAL flush, while the other backends go on. A doubt can be confirmed for as long.
const lineEvents = 1 << 18

// ticket names an event in the line. The zero ticket names none.
type ticket uint64

// line delays events, so that a later hit can still amend one.
type line struct {
	events []trace.Event // circular; the length is a power of two
	pushed ticket
	opened bool
	muted  ticket // the events up to here came before open, and are never given out
	blanks uint64 // that have left
	out    func(*trace.Event) error
	err    error // the first from out
}

func (l *line) open() { l.opened, l.muted = true, l.pushed }

// count counts the events that have been or may be given out.
func (l *line) count() uint64 {
	if !l.opened {
		return 0
	}
	return uint64(l.pushed-l.muted) - l.blanks
}

// push returns the place of a new event, which the caller must overwrite.
func (l *line) push() (*trace.Event, ticket) {
	if int(l.pushed) >= len(l.events) {
		l.emit(l.pushed + 1 - ticket(len(l.events)))
	}
	l.pushed++
	return l.slot(l.pushed), l.pushed
}

// blank is the op of a place in the line that holds no event.
const blank trace.Op = 0

// reserve adds a blank place.
func (l *line) reserve(now int64) ticket {
	e, t := l.push()
	*e = trace.Event{Op: blank, Time: trace.Some(now)}
	return t
}

func (l *line) slot(t ticket) *trace.Event { return &l.events[int(t-1)&(len(l.events)-1)] }

// at returns nil if the event has left. The pointer is good until the next push.
func (l *line) at(t ticket) *trace.Event {
	if t <= l.muted || int(l.pushed-t) >= len(l.events) {
		return nil
	}
	return l.slot(t)
}

func (l *line) emit(t ticket) {
	if !l.opened || t <= l.muted {
		return
	}
	if e := l.slot(t); e.Op == blank {
		l.blanks++
	} else if l.err == nil {
		l.err = l.out(e)
	}
}

func (l *line) flush() error {
	for t := l.pushed - min(l.pushed, ticket(len(l.events))) + 1; t <= l.pushed; t++ {
		l.emit(t)
	}
	return l.err
}
