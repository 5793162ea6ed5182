package capture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"buftwin/internal/atomicfile"
	"buftwin/trace"
)

// spool holds the events until the header, which goes before them, is known. Its
// file lies beside the output and has no name, so it goes when the process does.
type spool struct {
	output string
	file   *os.File
	writer *trace.Writer
	bytes  int64
	files  map[trace.File]bool // those that events name
	latest trace.File          // among files

	marksVictims bool // some event needs Header.MarksVictims
}

// newSpool refuses an output that could not be written in the end.
func newSpool(output string) (*spool, error) {
	s := &spool{output: output, files: map[trace.File]bool{}}
	if old, err := os.Stat(output); err == nil && !old.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write %s: it is not a regular file", output)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, s.explain(err)
	}
	var err error
	if s.file, err = os.CreateTemp(filepath.Dir(output), ".buftwin-*.spool"); err != nil {
		return nil, s.explain(err)
	}
	if err = os.Remove(s.file.Name()); err == nil {
		s.writer, err = trace.NewWriter(s, trace.Binary, trace.Header{MarksScans: true, MarksVictims: true})
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *spool) close() { s.file.Close() }

func (s *spool) explain(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", s.output, failure.Err)
	}
	return err
}

// Write takes the encoded events.
func (s *spool) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	s.bytes += int64(n)
	return n, s.explain(err)
}

func (s *spool) add(e *trace.Event) error {
	if e.Op != trace.Unpin && e.Tag.Rel != 0 && e.Tag.File() != s.latest {
		s.latest = e.Tag.File()
		s.files[s.latest] = true
	}
	s.marksVictims = s.marksVictims || e.Op == trace.Claim || e.Op == trace.Adopt
	return s.writer.Write(e)
}

// save ends the spool, and writes the output.
func (s *spool) save(ctx context.Context, h trace.Header) error {
	if err := s.writer.Close(); err != nil {
		return err
	}
	r, err := trace.NewReader(io.NewSectionReader(s.file, 0, s.bytes), trace.ReadOptions{Name: "the spool of " + s.output})
	if err != nil {
		return err
	}
	defer r.Close()
	return atomicfile.Write(ctx, s.output, func(out io.Writer) error {
		w, err := trace.NewWriter(out, trace.Binary, h)
		for e := new(trace.Event); err == nil; {
			if err = r.Read(e); err == io.EOF {
				return w.Close()
			} else if err == nil {
				err = w.Write(e)
			}
		}
		return err
	})
}
