package decode

import (
	"bytes"
	"errors"
	"testing"

	"buftwin/internal/longtest"
	"buftwin/replay"
	"buftwin/trace"
)

// verifyHits decodes the hits of a server that starts empty, and replays the events.
func verifyHits(t *testing.T, buffers int, hits []Hit) replay.VerifyResult {
	t.Helper()
	var file bytes.Buffer
	w, err := trace.NewWriter(&file, trace.CSV, trace.Header{Buffers: buffers, MarksScans: true, MarksVictims: true})
	if err != nil {
		t.Fatal(err)
	}
	d := newDecoder(Config{}, &Snapshot{Buffers: make([]Descriptor, buffers)}, w.Write, 1<<13)
	for i := range hits {
		err = errors.Join(err, d.Feed(&hits[i]))
	}
	if err := errors.Join(err, d.Close(0), w.Close()); err != nil {
		t.Fatal(err)
	}
	r, err := trace.NewReader(&file, trace.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	v, err := replay.Verify(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// exactRuns counts the seeds for which the replay has the fake server's buffer at
// every access.
func exactRuns(t *testing.T, rules fakeRules, runs int) (exact int) {
	for seed := range uint64(runs) {
		if v := verifyHits(t, rules.buffers, runFakeServer(rules, seed, 250)); v.SameBuffer == v.Accesses {
			exact++
		}
	}
	return exact
}

// The fake backends race far more than real ones do, and some pairs of races leave
// too little evidence of their order. Decoded as they were logged, no run is exact.
func TestRacingBackendsReplayExactly(t *testing.T) {
	longtest.Mark(t)
	for _, early := range []bool{false, true} {
		for _, turn := range []int{1, 30} {
			rules := fakeRules{backends: 4, buffers: 64, turn: turn, evictsEarly: early, usageCap: 5}
			if exact := exactRuns(t, rules, 20); exact < 17 {
				t.Errorf("%+v: %d of 20 runs are exact", rules, exact)
			}
		}
	}
}

// The decoder uses the server's answers to order its hits. That must not let it
// explain away a server that the replay has wrong.
func TestOrderingCannotHideAnotherPolicy(t *testing.T) {
	longtest.Mark(t)
	if exact := exactRuns(t, fakeRules{backends: 4, buffers: 64, turn: 1, evictsEarly: true, usageCap: 3}, 10); exact > 0 {
		t.Errorf("%d runs of a server with another cap on usage are exact", exact)
	}
}
