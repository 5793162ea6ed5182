package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

	"buftwin/internal/capture/catalog"
	"buftwin/internal/capture/decode"
	"buftwin/internal/capture/probe"
	"buftwin/internal/capture/server"
	"buftwin/internal/text"
	"buftwin/trace"
)

// DefaultQueueBytes holds about a second of hits from two busy cores.
const DefaultQueueBytes = 64 << 20

// pollInterval lets hits gather, so that the recorder seldom takes a core from the server.
const pollInterval = 10 * time.Millisecond

// warmUp lets a backend that was off its core during the snapshot finish what it was doing.
const warmUp = 50 * time.Millisecond

// roundHits is a few milliseconds of work.
const roundHits = 1 << 14

var errStopped = errors.New("the server stopped")

// Options is what every recording has.
type Options struct {
	Output string
	Light  bool
	Probes probe.Options

	// Progress is first called once the probes are set, and then many times a
	// second. Hits queue up while it runs. It and Warn may be nil.
	Progress func(Status)
	Warn     func(string)
}

// Status says how far a recording has come.
type Status struct {
	Elapsed time.Duration
	Events  uint64
	Bytes   int64
	Lost    uint64 // probe hits
	// Saving says that the probes are gone, and the output is being written.
	Saving bool
	// Saved says that the output is a whole trace, even if an error came with it.
	Saved bool
}

// recorder takes one recording from start to finish.
type recorder struct {
	Options
	spool     *spool
	relations catalog.Relations
	header    trace.Header
	status    Status

	server  *server.Server
	pool    *server.Pool
	plan    *probe.Plan
	session *probe.Session
	decoder *decode.Decoder
	started int64
}

// newRecorder makes the checks that need no server. The caller must call close.
func newRecorder(o Options) (*recorder, error) {
	if err := probe.Check(); err != nil {
		return nil, err
	}
	o.Probes.QueueBytes = cmp.Or(o.Probes.QueueBytes, DefaultQueueBytes)
	if o.Progress == nil {
		o.Progress = func(Status) {}
	}
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	s, err := newSpool(o.Output)
	return &recorder{Options: o, spool: s, relations: catalog.Relations{}}, err
}

func (r *recorder) close() {
	r.detach()
	if r.server != nil {
		r.server.Close()
	}
	r.spool.close()
}

func (r *recorder) detach() {
	if r.session != nil {
		r.session.Close()
		r.session = nil
	}
}

// study looks at the server without touching it.
func (r *recorder) study(dataDir string) (err error) {
	if r.server, err = server.Open(dataDir); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: %s", err, probe.Privileges)
	} else if err != nil {
		return err
	}
	if err = probe.CheckVersion(r.server.Major); err == nil {
		r.pool, err = r.server.Pool()
	}
	if err == nil {
		r.plan, err = probe.NewPlan(r.server, r.pool, r.Light)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.server.Name(), err)
	}
	return nil
}

// start sets the probes before it takes the snapshot, so that no change to the
// pool falls between the two.
func (r *recorder) start(workload string) (err error) {
	if r.session, err = r.plan.Attach(r.Probes); err != nil {
		return err
	}
	latest := map[uint32]decode.Hit{}
	snapshot, err := r.pool.Snapshot(func() error {
		return r.session.Restart(func(h *decode.Hit) { latest[h.PID] = *h })
	}, probe.Now)
	if err != nil {
		return err
	}
	config := r.plan.Decoding
	if !r.Light { // whose hits name no buffers, so cannot keep a snapshot up to date
		config.WarmUp = time.Duration(probe.Now()-snapshot.Time) + warmUp
	}
	r.header = trace.Header{Postgres: r.server.Version, Buffers: r.pool.Buffers, Workload: workload,
		Light: r.Light, MarksScans: true, Extra: r.server.Settings()}
	r.started, r.decoder = snapshot.Time+int64(config.WarmUp), decode.New(config, snapshot, r.spool.add)
	for _, h := range latest { // which say what each backend has under way
		h.Lost = 0
		if err := r.decoder.Feed(&h); err != nil {
			return err
		}
	}
	time.Sleep(time.Duration(r.started - probe.Now()))
	r.Progress(r.status)
	return nil
}

// follow records until stop is closed or the server ends, and removes the probes.
// It works in rounds of bounded length, so that it stops on time even when it has
// fallen behind.
func (r *recorder) follow(stop <-chan struct{}) error {
	defer r.detach()
	for behind := false; ; {
		if !behind {
			time.Sleep(pollInterval)
		}
		if !r.server.Running() {
			return cmp.Or(r.lastRound(), errStopped)
		}
		select {
		case <-stop:
			return r.lastRound()
		default:
		}
		now, err := r.tally()
		if err == nil {
			// The newest hit may be half written by a backend whose core we have
			// just taken, and reading it would spin until that runs again.
			behind, err = r.session.Drain(now-int64(pollInterval), roundHits, r.decoder.Feed)
		}
		if err != nil {
			return err
		}
		if !behind {
			r.decoder.Advance(now)
		}
		r.Progress(r.status)
	}
}

// tally brings the status up to the time that it returns.
func (r *recorder) tally() (now int64, err error) {
	now = probe.Now()
	r.status = Status{Elapsed: time.Duration(now - r.started), Events: r.decoder.Events(), Bytes: r.spool.bytes}
	r.status.Lost, err = r.session.Lost()
	return now, err
}

// lastRound frees the server before it reads what is queued. The probes go one by
// one, so the hits from then on tell half the story, and are left out.
func (r *recorder) lastRound() error {
	end, err := r.tally()
	if r.session.Unprobe(); err != nil {
		return err
	}
	_, err = r.session.Drain(end, math.MaxInt, func(h *decode.Hit) error {
		if h.Time > end {
			return nil
		}
		return r.decoder.Feed(h)
	})
	return err
}

// serverEnded reports whether follow's error leaves a trace that is good up to there.
func serverEnded(err error) bool {
	return errors.Is(err, errStopped) || errors.Is(err, decode.ErrReset)
}

// finish names the relations and writes the output. Lost hits are an error that
// leaves the output in place.
func (r *recorder) finish(ctx context.Context, names *catalog.Source) error {
	r.status.Saving = true
	r.Progress(r.status)
	if err := r.decoder.Close(r.status.Lost); err != nil {
		return err
	}
	r.header.ClockHand, r.header.LostEvents, r.header.MarksVictims = r.decoder.ClockHand(), r.status.Lost, r.spool.marksVictims
	r.name(ctx, names)
	if err := r.spool.save(ctx, r.header); err != nil {
		return err
	}
	saved, err := os.Stat(r.Output)
	if err != nil {
		return err
	}
	r.status.Events, r.status.Bytes, r.status.Saved = r.decoder.Events(), saved.Size(), true
	if r.status.Lost > 0 {
		return fmt.Errorf("%s is inexact: %s came faster than they could be read, and were dropped; try a larger --queue, or --light",
			r.Output, text.Plural(r.status.Lost, "probe hit"))
	}
	return nil
}

// name lists the relations that the events name, and no others. Those that have
// been dropped keep what was known of them before.
func (r *recorder) name(ctx context.Context, names *catalog.Source) {
	databases, q := map[uint32]bool{}, catalog.Query{}
	for file := range r.spool.files {
		databases[file.DB], q.Measured = true, append(q.Measured, file.Rel)
	}
	q.Databases = func(oid uint32) bool { return databases[oid] }
	if names != nil {
		if err := names.Read(ctx, r.relations, q); err != nil {
			r.Warn(fmt.Sprintf("relations' names, kinds and sizes may be missing or out of date: %v", err))
		}
	}
	for file := range r.spool.files {
		if relation, ok := r.relations[file]; ok {
			r.header.Relations = append(r.header.Relations, relation)
		}
	}
	slices.SortFunc(r.header.Relations, func(a, b trace.Relation) int {
		return cmp.Or(cmp.Compare(a.File.DB, b.File.DB), cmp.Compare(a.File.Rel, b.File.Rel), cmp.Compare(a.File.Spc, b.File.Spc))
	})
}
