package decode

import "buftwin/trace"

// feedLight takes a lookup for a hit until a victim says otherwise. Only a miss
// shows its ring, but a sequential scan is known by the order of its blocks.
func (d *Decoder) feedLight(b *backend, h *Hit) {
	switch h.Kind {
	case Lookup:
		e, t := d.push(b, trace.Read, h.Tag)
		e.Answer.Hit, b.lastAccess = trace.Some(true), t
		if s := b.scanAt(h.Tag); s != nil {
			s.ring.describe(e)
			s.mark(e)
		}
	case Victim:
		b.ring = d.ring(b, h.Ring)
		if e := d.line.at(b.lastAccess); e != nil {
			if e.Answer.Hit.Value = false; !e.Ring.Valid {
				b.ring.describe(e)
			}
		}
	case Begin: // of an extension, whose victims are not the last lookup's
		b.lastAccess = 0
	case Insert: // by an extension
		e, _ := d.push(b, trace.Extend, h.Tag)
		e.Answer.Hit = trace.Some(false)
		b.ring.describe(e)
	case Grow:
		if e := d.line.at(b.lastAccess); e != nil && e.Tag == h.Tag {
			e.Op = trace.Extend
		}
	}
}
