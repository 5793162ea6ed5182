package capture_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"buftwin/internal/capture"
	"buftwin/internal/capture/capturetest"
	"buftwin/internal/capture/workload"
)

// wantAgreement holds a recording of racing clients to the share that the manual states.
func wantAgreement(t *testing.T, path string) {
	t.Helper()
	if v := verify(t, path); float64(v.SameOutcome) < 0.9998*float64(v.Accesses) {
		t.Errorf("too few hits and misses agree: %+v, first at %+v", v, v.First)
	}
}

func TestEightClients(t *testing.T) {
	needFull(t)
	eachWorkload(t, func(t *testing.T, _ workload.Workload, x capture.Experiment) {
		x.Clients = 8
		wantAgreement(t, recordCounted(t, x))
	})
}

func TestAttachUnderEightClients(t *testing.T) {
	needFull(t)
	eachWorkload(t, func(t *testing.T, w workload.Workload, x capture.Experiment) {
		c := capturetest.Server(t, x.Install, append(w.Settings(), fmt.Sprint("shared_buffers=", w.Buffers))...)
		capturetest.Query(t, c, string(w.Setup()))
		ctx, cancel := context.WithCancel(t.Context())
		pgbench := c.Client(ctx, "pgbench", "--no-vacuum", "--file=-", "--protocol="+w.Protocol, "--client=8", "--time=3600")
		pgbench.Stdin = bytes.NewReader(w.Script())
		if err := pgbench.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() {
			cancel()
			_ = pgbench.Wait() // it was killed
		}()
		awaitClients(t, c, 8)
		o := capturetest.Options(t)
		wait := awaitEvents(t, &o, 400000)
		stop := attach(t, c, o)
		wait()
		mustStop(t, stop)
		wantAgreement(t, o.Output)
	})
}
